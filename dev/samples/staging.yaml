apiVersion: v1
kind: Namespace
metadata: { name: staging }
---
# New: nothing is due yet.
apiVersion: v1
kind: Secret
metadata:
  namespace: staging
  name: search-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: search }
stringData:
  auth-token.yaml: "auth_token: sample-search"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: staging, name: search }
spec:
  backups:
    - name: daily
      interval: 1d
      startDate: now+2d
      location: ["s3:staging-backups"]
  repairs:
    - name: weekly
      interval: 7d
      startDate: now+3d6h
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 3, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
---
# Paused as a whole by the policy below.
apiVersion: v1
kind: Secret
metadata:
  namespace: staging
  name: load-test-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: load-test }
stringData:
  auth-token.yaml: "auth_token: sample-load-test"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: staging, name: load-test }
spec:
  backups:
    - name: nightly
      cron: "0 23 * * *"
      location: ["s3:staging-backups"]
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 3, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
---
apiVersion: scylla-task-sync.dev/v1alpha1
kind: ScyllaTaskPolicy
metadata: { namespace: staging, name: load-test }
spec:
  suspend: true
---
# Once it has snapshots, npm start edits it carelessly: one backup is then guarded, and the other retired.
apiVersion: v1
kind: Secret
metadata:
  namespace: staging
  name: catalog-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: catalog }
stringData:
  auth-token.yaml: "auth_token: sample-catalog"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: staging, name: catalog }
spec:
  backups:
    - { name: nightly, cron: "0 2 * * *", location: ["s3:staging-backups"], retention: 30 }
    - { name: export, cron: "0 6 * * 1", location: ["s3:staging-backups"], retention: 52 }
  repairs:
    - { name: weekly, cron: "0 5 * * 0" }
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 3, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
---
# npm start takes a file out of one of its snapshots, which this finds.
apiVersion: scylla-task-sync.dev/v1alpha1
kind: ScyllaTaskPolicy
metadata: { namespace: staging, name: catalog }
spec:
  verify: { cron: "0 12 * * SUN" }
