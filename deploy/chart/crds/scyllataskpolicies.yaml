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
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Protected, type: string, jsonPath: '.status.conditions[?(@.type=="Protected")].status' }
        - { name: Suspended, type: boolean, jsonPath: .spec.suspend }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            What a ScyllaCluster cannot say of its backups and repairs. It applies to the ScyllaCluster with the same
            namespace and name.
          type: object
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            # Nothing here has a default: the service tells a field that was never set from one that was.
            spec:
              description: What is set here is kept in force. What was never set is left as found in Manager.
              type: object
              properties:
                suspend:
                  description: Stops every task of the ScyllaCluster and keeps them disabled.
                  type: boolean
                cql:
                  description: >-
                    How Manager connects over CQL. Each Secret must be in this namespace, and be labelled
                    scylla-task-sync.dev/use=true.
                  type: object
                  properties:
                    credentialsSecret:
                      description: The name of a Secret with the keys username and password.
                      type: string
                      maxLength: 253
                      x-kubernetes-validations: &secretName
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                          message: must be the name of a Secret in this namespace, such as db-manager
                    tlsSecret:
                      description: The name of a kubernetes.io/tls Secret with a client certificate. Turns TLS on.
                      type: string
                      maxLength: 253
                      x-kubernetes-validations: *secretName
                backups:
                  description: Rules for the ScyllaCluster's backups, by name.
                  type: array
                  maxItems: 1000
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        description: The name of a task in the ScyllaCluster's spec.backups.
                        type: string
                        minLength: 1
                        maxLength: 1024
                      retentionDays:
                        description: >-
                          Keep snapshots for this many days, in place of the ScyllaCluster's count. Removing the field
                          keeps the age in force; 0 means keep by count again.
                        type: integer
                        format: int32
                        minimum: 0
                        maximum: 2147483647
                      suspend: &suspend
                        description: Stops the task and keeps it disabled.
                        type: boolean
                      maxAge: &maxAge
                        description: The task is overdue once its last success is older than this, such as 26h or 9d.
                        type: string
                        maxLength: 100
                        x-kubernetes-validations:
                          # The digits allowed keep every total a whole number of seconds, within what Manager can hold.
                          - rule: >-
                              self.matches(r'^(\d{1,4}(\.\d\d?)?d|\d{1,5}(\.\d\d?)?h|\d{1,6}(\.\d)?m|\d{1,9}s){1,8}$')
                              && self.matches('[1-9]')
                            message: must be a duration above zero, as numbers with units (d, h, m, s), such as 26h, 9d or 1d12h
                      window: &window
                        description: >-
                          When the task may run, in its time zone, as up to 21 pairs of begin and end. An empty list
                          means at any time.
                        type: array
                        maxItems: 42
                        items:
                          description: A time as H:MM for every day, or as Day-H:MM, such as 22:00 or Sat-0:00.
                          type: string
                          maxLength: 32
                          x-kubernetes-validations:
                            - rule: self.matches(r'(?i)^((sun|mon|tue|wed|thu|fri|sat)-)?([01]?\d|2[0-3]):[0-5]\d$')
                              message: must be one time as [Day-]H:MM, such as 22:00 or Sat-0:00
                        x-kubernetes-validations:
                          - rule: size(self) % 2 == 0
                            message: must be pairs of begin and end, such as ["22:00", "6:00"]
                          # CEL has no range of numbers before Kubernetes 1.32.
                          - rule: >-
                              [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40].all(i,
                              i + 1 >= size(self) || self[i].contains('-') == self[i + 1].contains('-'))
                            message: must name a day on both sides of a pair, or on neither
                          - rule: >-
                              [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40].all(i,
                              i + 1 >= size(self)
                              || self[i].find(r'[12]?\d:.*') != self[i + 1].find(r'[12]?\d:.*')
                              || self[i].lowerAscii().find('.*-') != self[i + 1].lowerAscii().find('.*-'))
                            message: must not have a pair that ends as it begins
                repairs:
                  description: Rules for the ScyllaCluster's repairs, by name.
                  type: array
                  maxItems: 1000
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        description: The name of a task in the ScyllaCluster's spec.repairs.
                        type: string
                        minLength: 1
                        maxLength: 1024
                      suspend: *suspend
                      maxAge: *maxAge
                      window: *window
            status:
              description: What scylla-task-sync found at its latest sync.
              type: object
              properties:
                observedGeneration:
                  description: The generation of this policy that the status describes.
                  type: integer
                  format: int64
                managerId:
                  description: The cluster's id in Manager.
                  type: string
                # Not keyed by name: a ScyllaCluster may hold twins, and each gets its error here.
                backups: &tasks
                  description: The ScyllaCluster's tasks of this type, then this policy's entries that match none.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name, verdict]
                    properties:
                      name:
                        description: The task's name.
                        type: string
                      id:
                        description: The task's id in Manager.
                        type: string
                      verdict:
                        description: One of ok, pending, running, paused, failed, overdue and error.
                        type: string
                      lastSuccess:
                        description: When a run last succeeded.
                        type: string
                        format: date-time
                      error:
                        description: Why the task is not as specified, or why it does not run.
                        type: string
                      notice:
                        description: Worth knowing, though nothing is broken.
                        type: string
                      suspended:
                        description: This policy, and not an administrator, disabled the task.
                        type: boolean
                repairs: *tasks
                conditions:
                  description: Ready says that Manager holds what is specified; Protected, that every objective is met.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: Ready or Protected.
                        type: string
                      status:
                        description: Whether the condition holds.
                        type: string
                        enum: ["True", "False", Unknown]
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      observedGeneration:
                        description: The generation of this policy that the condition describes.
                        type: integer
                        format: int64
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
