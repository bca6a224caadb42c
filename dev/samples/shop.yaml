apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
# All is well here. The Operator would make this Secret.
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: orders-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: orders }
stringData:
  auth-token.yaml: "auth_token: sample-orders"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: shop, name: orders }
spec:
  backups:
    - name: nightly
      cron: "0 3 * * *"
      location: ["s3:shop-backups"]
      retention: 7
  repairs:
    - name: weekly
      cron: "0 6 * * SUN"
      intensity: "0.5"
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 3, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
---
apiVersion: scylla-task-sync.dev/v1alpha1
kind: ScyllaTaskPolicy
metadata: { namespace: shop, name: orders }
spec:
  verify: { cron: "0 12 * * SAT" }
  allowRestoreTo: [drills]
---
# Its database is empty, so there is somewhere to restore into. The simulator has two nodes in dc1.
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: orders-copy-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: orders-copy }
stringData:
  auth-token.yaml: "auth_token: sample-orders-copy"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: shop, name: orders-copy }
spec:
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 2, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
---
apiVersion: scylla-task-sync.dev/v1alpha1
kind: ScyllaTaskPolicy
metadata: { namespace: shop, name: orders-copy }
spec:
  expect: { backup: false, repair: false }
---
# The simulator fails every run of a task with "fail" in its name. The policy below adds what this cannot say.
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: payments-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: payments }
stringData:
  auth-token.yaml: "auth_token: sample-payments"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: shop, name: payments }
spec:
  backups:
    - name: nightly
      cron: "0 1 * * *"
      location: ["s3:shop-backups"]
    - name: ledger
      cron: "0 4,10,16,22 * * *"
      keyspace: ["ks1"]
      location: ["s3:shop-ledger"]
      retention: 28
    # Starts while the ledger's backup still runs, which the page shows as a collision.
    - name: failover-copy
      cron: "15 16 * * *"
      location: ["gcs:shop-standby"]
      numRetries: 0
    - name: audit-export
      cron: "0 19 * * MON,THU"
      keyspace: ["ks2"]
      location: ["s3:shop-audit"]
  repairs:
    - name: twice-weekly
      cron: "0 10 * * WED,SAT"
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 3, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
---
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: payments-manager
  labels: { scylla-task-sync.dev/use: "true" }
stringData: { username: manager, password: sample-password }
---
apiVersion: scylla-task-sync.dev/v1alpha1
kind: ScyllaTaskPolicy
metadata: { namespace: shop, name: payments }
spec:
  cql: { credentialsSecret: payments-manager }
  backups:
    - { name: nightly, retentionDays: 30, window: ["22:00", "6:00"], maxAge: 26h }
    - { name: audit-export, suspend: true }
  repairs:
    - { name: twice-weekly, maxAge: 9d }
