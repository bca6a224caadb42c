image:
  # Build the image from the Dockerfile and push it where your nodes can pull it.
  repository: scylla-task-sync
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:0123…. It decides what is pulled, whatever the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
# For every object and pod of the release, and for no selector.
commonLabels: {}

manager:
  url: http://scylla-manager.scylla-manager.svc/api/v1
  # Where Scylla Operator's scylla-manager-controller runs. Empty means the namespace in a url whose host is
  # name.namespace.svc, or else scylla-manager.
  namespace: ""
  # A Secret with ca.crt, for a Manager behind a private authority.
  caSecret: ""
  # A Secret with tls.crt and tls.key, for a Manager that asks for a client certificate.
  clientCertSecret: ""
  timeout: ""

# Namespaces to watch, and the only ones where the service may read Secrets. Empty means all.
watchNamespaces: []
# matchLabels and matchExpressions that a ScyllaCluster must meet. Empty means all.
labelSelector: {}

drills:
  # Where ScyllaRestoreDrills may run. Only there may the service create and delete ScyllaClusters, and delete volume
  # claims, so keep no other database in them. Each must exist, and be watched.
  namespaces: []

# Empty values leave the service's own defaults in place.
resyncInterval: ""
concurrency: null
instanceId: ""
onDelete: ""
logLevel: ""
extraEnv: []

# A Secret with tls.crt and tls.key makes the API and the page HTTPS.
tlsSecret: ""
# NetworkPolicy peers that may reach the API, the page and /metrics. Empty means every pod; each still needs a token.
allowFrom: []

resources:
  requests:
    cpu: 100m
    memory: 160Mi
  limits:
    memory: 384Mi
# Without an affinity or constraints, the scheduler's default spreads replicas over nodes and zones.
affinity: {}
tolerations: []
nodeSelector: {}
priorityClassName: ""
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
# For both workloads. Set the ids to null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Stops Scylla Operator 1.18 and later from erasing status.managerId, status.backups and status.repairs on clusters
# that were handed over. Installed only where the API server offers MutatingAdmissionPolicy.
statusPolicy:
  enabled: true
  # User names, besides the service's own, that may remove those fields.
  exemptUsers: []

# Refuses an edit that adds or removes the Operator's disable-global-scylladb-manager-integration annotation, unless
# `scylla-task-sync handover` makes it. Installed only where the API server offers ValidatingAdmissionPolicy.
handoverPolicy:
  enabled: true

redis:
  # A Secret whose key `url` names an outside Redis, and whose optional key `password` holds its password.
  # With it, the chart runs no Redis and only the next four values of this section are used.
  externalSecret: ""
  # host:port of each Sentinel. The host in `url` is then the primary's name, and the Secret may also have the keys
  # `sentinelUsername` and `sentinelPassword`.
  sentinels: []
  # For a rediss:// URL: a Secret with the key `ca.crt`, one with `tls.crt` and `tls.key`, and the name in the server's
  # certificate if that is not the host.
  caSecret: ""
  clientCertSecret: ""
  tlsServerName: ""
  # A Secret with the key `password`. Empty means that the chart makes one, and keeps it through upgrades.
  passwordSecret: ""
  image:
    repository: docker.io/library/redis
    tag: 8.2-alpine
    digest: ""
    pullPolicy: IfNotPresent
  # Keep it below the memory limit: past it Redis refuses writes, and past the limit it is killed.
  maxmemory: 192mb
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
    limits:
      memory: 256Mi
  networkPolicy:
    enabled: true
  affinity: {}
  tolerations: []
  nodeSelector: {}
  priorityClassName: ""

metrics:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    # Used with tlsSecret. Empty means: trust that Secret's ca.crt, and expect the name <service>.<namespace>.svc.
    tlsConfig: {}
    labels: {}
  rules:
    enabled: false
    # Where your team reads docs/runbooks.md. Each alert's runbook_url is this, and the anchor of its section.
    runbookUrl: docs/runbooks.md
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
