# Generated from src/resources by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scyllabackups.scylla-task-sync.dev
spec:
  group: scylla-task-sync.dev
  scope: Namespaced
  names:
    kind: ScyllaBackup
    listKind: ScyllaBackupList
    plural: scyllabackups
    singular: scyllabackup
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Cluster
          type: string
          jsonPath: .spec.cluster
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
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: One fresh snapshot of a ScyllaCluster, taken now. Deleting the object stops a run, and purges nothing.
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
                cluster:
                  type: string
                  maxLength: 253
                  description: The ScyllaCluster to back up, in this namespace.
                  x-kubernetes-validations:
                    - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      message: must be the name of a Kubernetes object, such as db
                like:
                  type: string
                  minLength: 1
                  maxLength: 1024
                  description: The backup of that cluster whose location and options to use. It may be left out if there is only one.
                location:
                  minItems: 1
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 128
                    description: One item.
                  description: Where to put the snapshot, as [dc:]provider:bucket, in place of like.
                keyspace:
                  minItems: 1
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 128
                    description: One item.
                  description: Patterns of the tables to take, such as shop or !shop.cache.
                dc:
                  minItems: 1
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 128
                    description: One item.
                  description: Patterns of the datacenters to take.
                keepDays:
                  type: integer
                  minimum: 0
                  maximum: 36500
                  description: "How long to keep the snapshot: 30 days unless set, and for good with 0."
                  format: int32
              required:
                - cluster
              description: Only keepDays can be changed.
              x-kubernetes-validations:
                - rule: "!has(self.like) || !has(self.location)"
                  message: location cannot be combined with like; remove one of the two
                - rule: has(self.cluster) == has(oldSelf.cluster) && (!has(self.cluster) || self.cluster == oldSelf.cluster)
                  message: cluster cannot be changed; make an object with another name
                - rule: has(self.like) == has(oldSelf.like) && (!has(self.like) || self.like == oldSelf.like)
                  message: like cannot be changed; make an object with another name
                - rule: has(self.location) == has(oldSelf.location) && (!has(self.location) || self.location == oldSelf.location)
                  message: location cannot be changed; make an object with another name
                - rule: has(self.keyspace) == has(oldSelf.keyspace) && (!has(self.keyspace) || self.keyspace == oldSelf.keyspace)
                  message: keyspace cannot be changed; make an object with another name
                - rule: has(self.dc) == has(oldSelf.dc) && (!has(self.dc) || self.dc == oldSelf.dc)
                  message: dc cannot be changed; make an object with another name
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Pending
                    - Running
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
                percent:
                  type: integer
                  description: How much is done, from 0 to 100.
                  format: int64
                snapshotTag:
                  type: string
                  description: The snapshot's tag, by which a restore can name it.
                location:
                  type: array
                  items:
                    type: string
                  description: The buckets that hold it.
                size:
                  type: integer
                  description: Its size in bytes, with all replicas.
                  format: int64
                nodes:
                  type: integer
                  description: How many nodes it has.
                  format: int64
                expectedNodes:
                  type: integer
                  description: How many nodes its datacenters had when the run began.
                  format: int64
                keptUntil:
                  type: string
                  description: When it may be purged. Absent if it is kept for good.
                  format: date-time
                managerId:
                  type: string
                  description: The cluster's id in Manager.
                taskId:
                  type: string
                  description: The id of the backup's own task in Manager.
              description: How far the backup has come.
