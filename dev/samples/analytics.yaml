apiVersion: v1
kind: Namespace
metadata: { name: analytics }
---
# `npm start` gives this backup a run that hangs, which makes it overdue.
apiVersion: v1
kind: Secret
metadata:
  namespace: analytics
  name: events-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: events }
stringData:
  auth-token.yaml: "auth_token: sample-events"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: analytics, name: events }
spec:
  backups:
    - name: nightly
      cron: "30 4 * * *"
      timezone: Europe/Warsaw
      location: ["s3:analytics-backups"]
      rateLimit: ["100"]
  repairs:
    - name: weekly
      cron: "0 12 * * SAT"
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 3, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
---
# `npm start` has this repair running.
apiVersion: v1
kind: Secret
metadata:
  namespace: analytics
  name: metrics-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: metrics }
stringData:
  auth-token.yaml: "auth_token: sample-metrics"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: analytics, name: metrics }
spec:
  backups:
    - name: nightly
      cron: "0 0 * * *"
      location: ["s3:analytics-backups"]
  repairs:
    - name: weekly
      interval: 7d
      startDate: now+6d23h
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 3, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
---
# The simulator refuses a bucket with "denied" in its name. The repair is not held up by that.
apiVersion: v1
kind: Secret
metadata:
  namespace: analytics
  name: archive-auth-token
  labels: { app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: archive }
stringData:
  auth-token.yaml: "auth_token: sample-archive"
---
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: { namespace: analytics, name: archive }
spec:
  backups:
    - name: offsite
      cron: "0 4 * * *"
      location: ["s3:access-denied"]
  repairs:
    - name: weekly
      cron: "0 8 * * TUE"
  version: 2025.1.2
  agentVersion: 3.5.0
  datacenter:
    name: dc1
    racks:
      - { name: a, members: 3, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
