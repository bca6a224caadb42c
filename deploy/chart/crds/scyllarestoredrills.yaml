# Generated from src/resources by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scyllarestoredrills.scylla-task-sync.dev
spec:
  group: scylla-task-sync.dev
  scope: Namespaced
  names:
    kind: ScyllaRestoreDrill
    listKind: ScyllaRestoreDrillList
    plural: scyllarestoredrills
    singular: scyllarestoredrill
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Source
          type: string
          jsonPath: .spec.from.cluster
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Snapshot
          type: string
          jsonPath: .status.snapshotTag
        - name: Percent
          type: integer
          jsonPath: .status.percent
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
        - name: Last success
          type: date
          jsonPath: .status.lastSuccess
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: "Rehearses a restore: it makes a scratch ScyllaCluster, restores the latest snapshot into it, and removes
            it."
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                from:
                  type: object
                  properties:
                    cluster:
                      type: string
                      maxLength: 253
                      description: The ScyllaCluster whose snapshots to use. It need not exist any more.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          message: must be the name of a Kubernetes object, such as db
                    namespace:
                      type: string
                      maxLength: 63
                      description: Its namespace, if that is another. Its policy must then list this one in allowRestoreTo.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                          message: must be the name of a namespace, such as prod
                    backup:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: Only the snapshots of the backup with this name.
                  required:
                    - cluster
                  description: Whose latest snapshot to restore.
                  x-kubernetes-preserve-unknown-fields: true
                template:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties: {}
                      description: A ScyllaCluster's spec, with no backups or repairs.
                      x-kubernetes-preserve-unknown-fields: true
                    cql:
                      type: object
                      properties:
                        credentialsSecret:
                          type: string
                          maxLength: 253
                          description: The name of a Secret with the keys username and password.
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: must be the name of a Secret in this namespace, such as db-manager
                        tlsSecret:
                          type: string
                          maxLength: 253
                          description: The name of a kubernetes.io/tls Secret with a client certificate. Turns TLS on.
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: must be the name of a Secret in this namespace, such as db-manager
                      description: How Manager connects to it, as in a ScyllaTaskPolicy.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                    - spec
                  description: The scratch cluster.
                  x-kubernetes-preserve-unknown-fields: true
                cron:
                  type: string
                  minLength: 1
                  maxLength: 1024
                  description: When to run, such as 0 9 * * 1. Without it, the drill runs once.
                timezone:
                  type: string
                  minLength: 1
                  maxLength: 128
                  description: The cron's time zone, such as Europe/Warsaw. UTC unless set.
                keyspace:
                  minItems: 1
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 128
                    description: One item.
                  description: Patterns of the tables to load. Without it, all.
                suspend:
                  type: boolean
                  description: Begin no more runs.
                timeout:
                  type: string
                  minLength: 1
                  maxLength: 128
                  description: How long a run may take in all; 6h unless set.
                keepOnFailure:
                  type: string
                  minLength: 1
                  maxLength: 128
                  description: How long the cluster of a failed run is kept to be looked at; 24h unless set.
              required:
                - from
                - template
              description: All but from can be changed.
              x-kubernetes-validations:
                - rule: has(self.from) == has(oldSelf.from) && (!has(self.from) || self.from == oldSelf.from)
                  message: from cannot be changed; make an object with another name
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Pending
                    - Provisioning
                    - Restoring
                    - Succeeded
                    - Failed
                  description: How far the work has come.
                reason:
                  type: string
                  description: Why it waits or has failed, as one word for programs.
                message:
                  type: string
                  description: What is happening, or has happened, for people.
                observedGeneration:
                  type: integer
                  description: The generation of this object that the status describes.
                  format: int64
                startedAt:
                  type: string
                  description: When the work began, after any wait.
                  format: date-time
                endedAt:
                  type: string
                  description: When it succeeded or failed.
                  format: date-time
                progressAt:
                  type: string
                  description: When the phase or the progress last changed.
                  format: date-time
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, as one word for programs.
                      message:
                        type: string
                        description: The cause, for people.
                      observedGeneration:
                        type: integer
                        description: The generation of this object that the condition describes.
                        format: int64
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  description: Complete and Failed, as a Job has them.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                snapshotTag:
                  type: string
                  description: The snapshot of the present or the last run.
                percent:
                  type: integer
                  description: How much of the restore is done, from 0 to 100.
                  format: int64
                scratch:
                  type: object
                  properties:
                    name:
                      type: string
                      description: Its name, which is random.
                    uid:
                      type: string
                      description: Its uid, once it has been made.
                  required:
                    - name
                  description: The scratch cluster, from before it is made until nothing of it is left.
                lastSuccess:
                  type: string
                  description: When a run last succeeded.
                  format: date-time
                nextRun:
                  type: string
                  description: When the next run is due.
                  format: date-time
                history:
                  type: array
                  items:
                    type: object
                    properties:
                      result:
                        type: string
                        enum:
                          - Succeeded
                          - Failed
                          - NoCluster
                        description: "Failed: the latest snapshot did not restore, or not whole. NoCluster: the drill got no cluster to restore
                          into, which says nothing of the snapshot."
                      startedAt:
                        type: string
                        description: When the run began.
                        format: date-time
                      endedAt:
                        type: string
                        description: When its result was known.
                        format: date-time
                      snapshotTag:
                        type: string
                        description: The snapshot that was tried.
                      seconds:
                        type: integer
                        description: How long the restore itself took.
                        format: int64
                      generation:
                        type: integer
                        description: The generation of the drill when the run ended.
                        format: int64
                      message:
                        type: string
                        description: The result, for people.
                    required:
                      - result
                      - startedAt
                      - endedAt
                      - message
                  description: The last 100 runs, newest first.
              description: The present run, and the results of earlier ones.
