# npm start applies this, and gives it a cron once it has passed. A stand-in brings its scratch cluster up.
apiVersion: scylla-task-sync.dev/v1alpha1
kind: ScyllaRestoreDrill
metadata: { namespace: drills, name: shop-orders }
spec:
  from: { namespace: shop, cluster: orders }
  template:
    spec:
      version: 2025.1.2
      agentVersion: 3.5.0
      datacenter:
        name: dc1
        racks:
          - { name: a, members: 2, storage: { capacity: 100Gi }, resources: { limits: { cpu: 2, memory: 8Gi } } }
