# Generated from src/resources by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scyllataskpolicies.scylla-task-sync.dev
spec:
  group: scylla-task-sync.dev
  scope: Namespaced
  names:
    kind: ScyllaTaskPolicy
    listKind: ScyllaTaskPolicyList
    plural: scyllataskpolicies
    singular: scyllataskpolicy
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Protected
          type: string
          jsonPath: .status.conditions[?(@.type=="Protected")].status
        - name: Suspended
          type: boolean
          jsonPath: .spec.suspend
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: What a ScyllaCluster cannot say of its backups and repairs. It applies to the ScyllaCluster with the same
            namespace and name.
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
                suspend:
                  type: boolean
                  description: Stops every task of the ScyllaCluster and keeps them from running.
                expect:
                  type: object
                  properties:
                    backup:
                      type: boolean
                      description: With false, having no recent snapshot is no trouble.
                    repair:
                      type: boolean
                      description: With false, having no recent repair raises no alert.
                  description: What the cluster should have. Set one to false for a cluster that needs none, such as a scratch cluster.
                verify:
                  type: object
                  properties:
                    cron:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: A cron expression, such as 0 12 * * 6.
                    timezone:
                      type: string
                      minLength: 1
                      maxLength: 128
                      description: The cron's time zone, such as Europe/Warsaw. UTC unless set.
                  required:
                    - cron
                  description: When Manager checks that every file of the cluster's snapshots is still in the bucket.
                allowRestoreTo:
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    maxLength: 63
                    description: A namespace.
                    x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        message: must be the name of a namespace, such as prod
                  description: The other namespaces in which a ScyllaRestore or a drill may name this cluster as its source.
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
                  description: How Manager connects over CQL. Each Secret must be in this namespace, and be labelled
                    scylla-task-sync.dev/use=true.
                alternator:
                  type: object
                  properties:
                    credentialsSecret:
                      type: string
                      maxLength: 253
                      description: The name of a Secret with the keys accessKeyId and secretAccessKey.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                          message: must be the name of a Secret in this namespace, such as db-manager
                  description: How Manager 3.7 or later logs in to Alternator, where that enforces authorization. The Secret is labelled
                    as for cql.
                backups:
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: The name of a task in the ScyllaCluster's spec.backups.
                      allowPurge:
                        type: boolean
                        description: Apply the retention to the letter, with no guard, whatever snapshots that purges.
                      retentionDays:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        description: Keep snapshots for this many days, in place of the ScyllaCluster's count. Removing the field keeps the age
                          in force; 0 means keep by count again.
                        format: int32
                      window:
                        maxItems: 42
                        type: array
                        items:
                          type: string
                          maxLength: 32
                          description: A time as H:MM for every day, or as Day-H:MM, such as 22:00 or Sat-0:00.
                          x-kubernetes-validations:
                            - rule: self.matches(r'(?i)^((sun|mon|tue|wed|thu|fri|sat)-)?([01]?\d|2[0-3]):[0-5]\d$')
                              message: must be one time as [Day-]H:MM, such as 22:00 or Sat-0:00
                        description: When the task may run, in its time zone, as up to 21 pairs of begin and end. An empty list means at any
                          time.
                        x-kubernetes-validations:
                          - rule: size(self) % 2 == 0
                            message: must be pairs of begin and end, such as ["22:00", "6:00"]
                          - rule: "[0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40].all(i, i + 1 >= size(self) ||
                              self[i].contains('-') == self[i + 1].contains('-'))"
                            message: must name a day on both sides of a pair, or on neither
                          - rule: "[0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40].all(i, i + 1 >= size(self) ||
                              self[i].find(r'[12]?\\d:.*') != self[i + 1].find(r'[12]?\\d:.*') ||
                              self[i].lowerAscii().find('.*-') != self[i + 1].lowerAscii().find('.*-'))"
                            message: must not have a pair that ends as it begins
                      maxAge:
                        type: string
                        maxLength: 100
                        description: The task is overdue once its last success is older than this, such as 26h or 9d.
                        x-kubernetes-validations:
                          - rule: self.matches(r'^(\d{1,4}(\.\d\d?)?d|\d{1,5}(\.\d\d?)?h|\d{1,6}(\.\d)?m|\d{1,9}s){1,8}$') && self.matches(r'[1-9]')
                            message: must be a duration above zero, as numbers with units (d, h, m, s), such as 26h, 9d or 1d12h
                      suspend:
                        type: boolean
                        description: Stops the task and keeps it from running.
                    required:
                      - name
                  description: Rules for the ScyllaCluster's backups, by name.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                repairs:
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: The name of a task in the ScyllaCluster's spec.repairs.
                      window:
                        maxItems: 42
                        type: array
                        items:
                          type: string
                          maxLength: 32
                          description: A time as H:MM for every day, or as Day-H:MM, such as 22:00 or Sat-0:00.
                          x-kubernetes-validations:
                            - rule: self.matches(r'(?i)^((sun|mon|tue|wed|thu|fri|sat)-)?([01]?\d|2[0-3]):[0-5]\d$')
                              message: must be one time as [Day-]H:MM, such as 22:00 or Sat-0:00
                        description: When the task may run, in its time zone, as up to 21 pairs of begin and end. An empty list means at any
                          time.
                        x-kubernetes-validations:
                          - rule: size(self) % 2 == 0
                            message: must be pairs of begin and end, such as ["22:00", "6:00"]
                          - rule: "[0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40].all(i, i + 1 >= size(self) ||
                              self[i].contains('-') == self[i + 1].contains('-'))"
                            message: must name a day on both sides of a pair, or on neither
                          - rule: "[0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40].all(i, i + 1 >= size(self) ||
                              self[i].find(r'[12]?\\d:.*') != self[i + 1].find(r'[12]?\\d:.*') ||
                              self[i].lowerAscii().find('.*-') != self[i + 1].lowerAscii().find('.*-'))"
                            message: must not have a pair that ends as it begins
                      maxAge:
                        type: string
                        maxLength: 100
                        description: The task is overdue once its last success is older than this, such as 26h or 9d.
                        x-kubernetes-validations:
                          - rule: self.matches(r'^(\d{1,4}(\.\d\d?)?d|\d{1,5}(\.\d\d?)?h|\d{1,6}(\.\d)?m|\d{1,9}s){1,8}$') && self.matches(r'[1-9]')
                            message: must be a duration above zero, as numbers with units (d, h, m, s), such as 26h, 9d or 1d12h
                      suspend:
                        type: boolean
                        description: Stops the task and keeps it from running.
                    required:
                      - name
                  description: Rules for the ScyllaCluster's repairs, by name.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
              description: What is set here is kept in force. What was never set is left as found in Manager.
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of this policy that the status describes.
                  format: int64
                managerId:
                  type: string
                  description: The cluster's id in Manager.
                proof:
                  type: object
                  properties:
                    listedAt:
                      type: string
                      description: A snapshot was seen in the bucket, with every node.
                      format: date-time
                    validatedAt:
                      type: string
                      description: A validation found every file.
                      format: date-time
                    restoredAt:
                      type: string
                      description: One of its snapshots was restored, by a drill or in earnest.
                      format: date-time
                    restoreSeconds:
                      type: integer
                      description: How long that restore took.
                      format: int64
                    drill:
                      type: string
                      description: "The state of its drills: ok, pending, failed, overdue or noCluster."
                  description: When each level of proof was last had.
                backups:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The task's name.
                      id:
                        type: string
                        description: The task's id in Manager.
                      verdict:
                        type: string
                        description: One of ok, pending, running, paused, failed, overdue and error.
                      lastSuccess:
                        type: string
                        description: When a run last succeeded.
                        format: date-time
                      deadline:
                        type: string
                        description: When the task becomes overdue, unless a run succeeds.
                        format: date-time
                      error:
                        type: string
                        description: Why the task is not as specified, or why it does not run.
                      notice:
                        type: string
                        description: Worth knowing, though nothing is broken.
                      suspended:
                        type: boolean
                        description: This policy, and not an administrator, stopped the task.
                    required:
                      - name
                      - verdict
                  description: The ScyllaCluster's backups, then this policy's entries that match none.
                repairs:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The task's name.
                      id:
                        type: string
                        description: The task's id in Manager.
                      verdict:
                        type: string
                        description: One of ok, pending, running, paused, failed, overdue and error.
                      lastSuccess:
                        type: string
                        description: When a run last succeeded.
                        format: date-time
                      deadline:
                        type: string
                        description: When the task becomes overdue, unless a run succeeds.
                        format: date-time
                      error:
                        type: string
                        description: Why the task is not as specified, or why it does not run.
                      notice:
                        type: string
                        description: Worth knowing, though nothing is broken.
                      suspended:
                        type: boolean
                        description: This policy, and not an administrator, stopped the task.
                    required:
                      - name
                      - verdict
                  description: The ScyllaCluster's repairs, then this policy's entries that match none.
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
                  description: Ready says that Manager holds what is specified; Protected, that a recurring backup has a recent snapshot.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
              description: What scylla-task-sync found at its latest sync.
