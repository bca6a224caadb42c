# A stand-in for Scylla Operator's CRD, for the local stack. The task fields and their defaults match Operator 1.21;
# everything else is stored unchecked. Never apply it to a cluster that runs the Operator.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scyllaclusters.scylla.scylladb.com
spec:
  group: scylla.scylladb.com
  scope: Namespaced
  names: { kind: ScyllaCluster, listKind: ScyllaClusterList, plural: scyllaclusters, singular: scyllacluster }
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Manager id, type: string, jsonPath: .status.managerId }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                backups:
                  type: array
                  items:
                    type: object
                    properties:
                      name: { type: string }
                      cron: { type: string }
                      timezone: { type: string }
                      interval: { type: string }
                      startDate: { type: string }
                      numRetries: { type: integer, format: int64, default: 3 }
                      retryWait: { type: string }
                      dc: { type: array, items: { type: string } }
                      keyspace: { type: array, items: { type: string } }
                      location: { type: array, items: { type: string } }
                      retention: { type: integer, format: int64, default: 3 }
                      rateLimit: { type: array, items: { type: string } }
                      snapshotParallel: { type: array, items: { type: string } }
                      uploadParallel: { type: array, items: { type: string } }
                repairs:
                  type: array
                  items:
                    type: object
                    properties:
                      name: { type: string }
                      cron: { type: string }
                      timezone: { type: string }
                      interval: { type: string }
                      startDate: { type: string }
                      numRetries: { type: integer, format: int64, default: 3 }
                      retryWait: { type: string }
                      dc: { type: array, items: { type: string } }
                      keyspace: { type: array, items: { type: string } }
                      failFast: { type: boolean }
                      host: { type: string }
                      ignoreDownHosts: { type: boolean }
                      intensity: { type: string, default: "1" }
                      parallel: { type: integer, format: int64, default: 0 }
                      smallTableThreshold: { type: string, default: 1GiB }
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                managerId: { type: string }
                backups:
                  type: array
                  items:
                    type: object
                    properties:
                      name: { type: string }
                      id: { type: string }
                      error: { type: string }
                      labels: { type: object, additionalProperties: { type: string } }
                      cron: { type: string }
                      timezone: { type: string }
                      interval: { type: string }
                      startDate: { type: string }
                      numRetries: { type: integer, format: int64 }
                      retryWait: { type: string }
                      dc: { type: array, items: { type: string } }
                      keyspace: { type: array, items: { type: string } }
                      location: { type: array, items: { type: string } }
                      retention: { type: integer, format: int64 }
                      rateLimit: { type: array, items: { type: string } }
                      snapshotParallel: { type: array, items: { type: string } }
                      uploadParallel: { type: array, items: { type: string } }
                repairs:
                  type: array
                  items:
                    type: object
                    properties:
                      name: { type: string }
                      id: { type: string }
                      error: { type: string }
                      labels: { type: object, additionalProperties: { type: string } }
                      cron: { type: string }
                      timezone: { type: string }
                      interval: { type: string }
                      startDate: { type: string }
                      numRetries: { type: integer, format: int64 }
                      retryWait: { type: string }
                      dc: { type: array, items: { type: string } }
                      keyspace: { type: array, items: { type: string } }
                      failFast: { type: boolean }
                      host: { type: string }
                      ignoreDownHosts: { type: boolean }
                      intensity: { type: string }
                      parallel: { type: integer, format: int64 }
                      smallTableThreshold: { type: string }
