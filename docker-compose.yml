# The local stack in containers, for trying the service out. Every published port is on loopback.
#
#   docker compose up
#   docker compose run --rm kubectl get scyllaclusters -A
#   MANAGER_URL=http://manager.example:5080/api/v1 docker compose up
name: scylla-task-sync

x-dev-image: &dev-image
  build: { context: ., target: dev }
  init: true

services:
  credentials:
    <<: *dev-image
    # A new volume belongs to root.
    user: "0:0"
    command:
      [
        dev/compose/credentials.ts,
        /stack,
        "https://kubernetes:6443",
        "https://127.0.0.1:${KUBERNETES_HOST_PORT:-16443}",
      ]
    volumes: ["stack:/stack"]

  redis:
    image: docker.io/library/redis:8.2-alpine
    command: [redis-server, --save, "", --appendonly, "no"]
    tmpfs: [/data]

  etcd:
    image: registry.k8s.io/etcd:3.6.5-0
    entrypoint: [etcd]
    command:
      - --data-dir=/data/etcd
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --watch-progress-notify-interval=1s
      - --log-level=error
    volumes: ["etcd:/data"]

  # The certificate that kube-apiserver makes for itself is valid for this name.
  kubernetes:
    image: registry.k8s.io/kube-apiserver:v1.34.3
    entrypoint: [kube-apiserver]
    command:
      - --etcd-servers=http://etcd:2379
      - --cert-dir=/stack
      - --secure-port=6443
      - --bind-address=0.0.0.0
      - --advertise-address=127.0.0.1
      - --endpoint-reconciler-type=none
      - --service-cluster-ip-range=10.96.0.0/16
      - --authorization-mode=RBAC
      - --token-auth-file=/stack/tokens.csv
      - --service-account-issuer=https://kubernetes.default.svc
      - --service-account-key-file=/stack/service-account.key
      - --service-account-signing-key-file=/stack/service-account.key
      - --feature-gates=MutatingAdmissionPolicy=true
      - --runtime-config=admissionregistration.k8s.io/v1beta1=true
    attach: false
    ports: ["127.0.0.1:${KUBERNETES_HOST_PORT:-16443}:6443"]
    volumes: ["stack:/stack"]
    depends_on:
      credentials: { condition: service_completed_successfully }
      etcd: { condition: service_started }

  # Waits for the API server, then applies the CRDs and the sample clusters.
  samples:
    <<: *dev-image
    command: [dev/compose/samples.ts, /stack, "https://kubernetes:6443", "http://manager:5080"]
    environment:
      MANAGER_URL: ${MANAGER_URL:-}
    volumes: ["stack:/stack:ro"]
    depends_on: [kubernetes, manager]

  manager:
    <<: *dev-image
    ports: ["127.0.0.1:${MANAGER_HOST_PORT:-5080}:5080"]

  service:
    build: { context: ., target: production }
    environment:
      KUBECONFIG: /stack/kubeconfig
      MANAGER_URL: ${MANAGER_URL:-http://manager:5080/api/v1}
      REDIS_URL: redis://redis:6379
    ports: ["127.0.0.1:${SERVICE_HOST_PORT:-8080}:8080"]
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: ["stack:/stack:ro"]
    read_only: true
    stop_grace_period: 30s
    depends_on:
      samples: { condition: service_completed_successfully }
      redis: { condition: service_started }
      manager: { condition: service_started }

  kubectl:
    image: registry.k8s.io/kubectl:v1.34.3
    profiles: [tools]
    entrypoint: [kubectl, --kubeconfig=/stack/kubeconfig]
    volumes: ["stack:/stack:ro"]

volumes:
  stack:
  etcd:
