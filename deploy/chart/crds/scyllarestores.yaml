# Generated from src/resources by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scyllarestores.scylla-task-sync.dev
spec:
  group: scylla-task-sync.dev
  scope: Namespaced
  names:
    kind: ScyllaRestore
    listKind: ScyllaRestoreList
    plural: scyllarestores
    singular: scyllarestore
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
          description: One restore of a snapshot into a ScyllaCluster. Deleting the object stops it.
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
                  description: The ScyllaCluster to restore into, in this namespace. It need not exist yet.
                  x-kubernetes-validations:
                    - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      message: must be the name of a Kubernetes object, such as db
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
                    location:
                      minItems: 1
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 128
                        description: One item.
                      description: The buckets to look in, as provider:bucket, in place of a cluster.
                    clusterId:
                      type: string
                      maxLength: 36
                      description: "With location: the id under which the snapshots are filed."
                      x-kubernetes-validations:
                        - rule: self.matches(r'^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$')
                          message: must be a cluster's id in Manager, as `snapshots --location` shows it
                  description: Whose snapshots to use. Without it, the target's own.
                  x-kubernetes-preserve-unknown-fields: true
                snapshot:
                  type: string
                  maxLength: 32
                  description: A snapshot's tag, or latest, which is the default.
                  x-kubernetes-validations:
                    - rule: self.matches(r'^(latest|sm_\d{14}UTC)$')
                      message: must be latest or a tag, such as sm_20270115030000UTC
                before:
                  type: string
                  minLength: 1
                  maxLength: 64
                  description: Narrows latest to the snapshots taken before this time, such as 2027-01-15T09:00:00Z.
                keyspace:
                  minItems: 1
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 128
                    description: One item.
                  description: Patterns of the tables to load, such as shop or shop.orders. Without it, all.
                into:
                  type: string
                  enum:
                    - EmptyCluster
                    - ExistingTables
                  description: EmptyCluster, the default, makes the schema and then loads the tables. ExistingTables only loads them.
                merge:
                  type: boolean
                  description: "With ExistingTables: go on though the tables hold data. Newer writes and deletions win."
                allowIncomplete:
                  type: boolean
                  description: Go on though the snapshot is known to lack a node.
                dcMapping:
                  type: object
                  additionalProperties:
                    type: string
                    minLength: 1
                    maxLength: 128
                    description: A datacenter of the target.
                  description: "With ExistingTables: the target's datacenter for each of the source's. Those left out are not loaded."
                  maxProperties: 32
                dryRun:
                  type: boolean
                  description: Check, and stop. Status then shows what would be restored.
                attempt:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                  description: Raise it to go on after Failed. It is 1 unless set.
                  format: int32
                rateLimit:
                  minItems: 1
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 128
                    description: One item.
                  description: MiB a second for each node, as [dc:]number. A change applies from the next step or attempt.
                parallel:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                  description: How many nodes load at once; 0 is all. A change applies from the next step or attempt.
                  format: int32
                batchSize:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                  description: How many files a node loads at once. A change applies from the next step or attempt.
                  format: int32
              required:
                - cluster
              description: Only dryRun, attempt, rateLimit, parallel and batchSize can be changed.
              x-kubernetes-validations:
                - rule: "!has(self.into) || self.into != 'ExistingTables' || has(self.keyspace)"
                  message: keyspace is needed with ExistingTables, to say which tables to load
                - rule: "!has(self.into) || self.into != 'ExistingTables' || has(self.before) || (has(self.snapshot) && self.snapshot !=
                    'latest')"
                  message: snapshot must be a tag with ExistingTables, or before must be set, since the latest may hold the damage
                - rule: "!has(self.before) || !has(self.snapshot) || self.snapshot == 'latest'"
                  message: before cannot be combined with a tag; remove one of the two
                - rule: "!has(self.merge) || !self.merge || (has(self.into) && self.into == 'ExistingTables')"
                  message: merge goes only with ExistingTables
                - rule: "!has(self.dcMapping) || (has(self.into) && self.into == 'ExistingTables')"
                  message: dcMapping goes only with ExistingTables, since Manager does not rename datacenters in a schema
                - rule: "!has(self.from) || (has(self.from.location) ? !has(self.from.cluster) && !has(self.from.__namespace__) &&
                    !has(self.from.backup) : !has(self.from.clusterId))"
                  message: from takes either cluster, namespace and backup, or location and clusterId
                - rule: has(self.cluster) == has(oldSelf.cluster) && (!has(self.cluster) || self.cluster == oldSelf.cluster)
                  message: cluster cannot be changed; make an object with another name
                - rule: has(self.from) == has(oldSelf.from) && (!has(self.from) || self.from == oldSelf.from)
                  message: from cannot be changed; make an object with another name
                - rule: has(self.snapshot) == has(oldSelf.snapshot) && (!has(self.snapshot) || self.snapshot == oldSelf.snapshot)
                  message: snapshot cannot be changed; make an object with another name
                - rule: has(self.before) == has(oldSelf.before) && (!has(self.before) || self.before == oldSelf.before)
                  message: before cannot be changed; make an object with another name
                - rule: has(self.keyspace) == has(oldSelf.keyspace) && (!has(self.keyspace) || self.keyspace == oldSelf.keyspace)
                  message: keyspace cannot be changed; make an object with another name
                - rule: has(self.into) == has(oldSelf.into) && (!has(self.into) || self.into == oldSelf.into)
                  message: into cannot be changed; make an object with another name
                - rule: has(self.merge) == has(oldSelf.merge) && (!has(self.merge) || self.merge == oldSelf.merge)
                  message: merge cannot be changed; make an object with another name
                - rule: has(self.allowIncomplete) == has(oldSelf.allowIncomplete) && (!has(self.allowIncomplete) || self.allowIncomplete
                    == oldSelf.allowIncomplete)
                  message: allowIncomplete cannot be changed; make an object with another name
                - rule: has(self.dcMapping) == has(oldSelf.dcMapping) && (!has(self.dcMapping) || self.dcMapping == oldSelf.dcMapping)
                  message: dcMapping cannot be changed; make an object with another name
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Pending
                    - Checked
                    - RestoringSchema
                    - RestoringTables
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
                stage:
                  type: string
                  description: Manager's stage of loading the tables. After DATA it repairs them, and makes their views again.
                attempt:
                  type: integer
                  description: The attempt that the status describes.
                  format: int64
                snapshotTag:
                  type: string
                  description: The snapshot that was chosen. It never changes.
                unfitNewer:
                  type: string
                  description: What is wrong with a newer snapshot, which would otherwise have been the latest.
                takenAt:
                  type: string
                  description: When the snapshot was taken.
                  format: date-time
                location:
                  type: array
                  items:
                    type: string
                  description: The buckets that hold it.
                sourceClusterId:
                  type: string
                  description: The id under which the snapshot is filed.
                sourceCluster:
                  type: string
                  description: The ScyllaCluster that it is of, as namespace/name, where that is known.
                size:
                  type: integer
                  description: Its size in bytes, with all tables and replicas.
                  format: int64
                tables:
                  type: array
                  items:
                    type: string
                  description: The first 100 of the tables to load.
                tableCount:
                  type: integer
                  description: How many tables there are to load.
                  format: int64
                checks:
                  type: array
                  items:
                    type: string
                  description: What was checked, and what could not be.
                undo:
                  type: array
                  items:
                    type: string
                  description: The CQL that puts back by hand what an unfinished restore leaves changed, if that is under 200 KiB.
                managerId:
                  type: string
                  description: The target's id in Manager.
                taskId:
                  type: string
                  description: The id of the task in Manager that runs, or ran last.
              description: How far the restore has come.
