{{- $redis := .Values.redis }}
{{- if not $redis.externalSecret }}
{{- $name := include "sync.redisName" . }}
{{- $metadata := include "sync.metadata" (dict "root" . "name" $name) }}
{{- if not $redis.passwordSecret }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace $name -}}
apiVersion: v1
kind: Secret
metadata:
  {{- $metadata | nindent 2 }}
data:
  password: {{ dig "data" "password" (randAlphaNum 40 | b64enc) $installed | quote }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: 1
  # Two servers behind one Service would be two queues, and two replicas could then work on one cluster.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "sync.redisSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "sync.redisSelector" . | fromYaml) (include "sync.commonLabels" . | fromYaml) | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "sync.podSettings" (dict "root" . "values" $redis) | nindent 6 }}
      containers:
        - name: redis
          image: {{ include "sync.image" $redis.image }}
          imagePullPolicy: {{ $redis.image.pullPolicy }}
          command: [redis-server]
          # Everything in Redis can be rebuilt, so nothing is saved; but an evicted key would corrupt the queue.
          args:
            - --requirepass
            - $(REDIS_PASSWORD)
            - --save
            - ""
            - --appendonly
            - "no"
            - --maxmemory
            - {{ quote $redis.maxmemory }}
            - --maxmemory-policy
            - noeviction
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: {{ include "sync.redisPasswordSecret" . }}, key: password }
          ports:
            - { name: redis, containerPort: 6379 }
          livenessProbe:
            tcpSocket: { port: redis }
          readinessProbe:
            tcpSocket: { port: redis }
            periodSeconds: 2
          resources:
            {{- toYaml $redis.resources | nindent 12 }}
          securityContext:
            {{- include "sync.containerSecurityContext" . | nindent 12 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
spec:
  selector:
    {{- include "sync.redisSelector" . | nindent 4 }}
  ports:
    - { name: redis, port: 6379, targetPort: redis }
{{- if $redis.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sync.redisSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 6379 }]
      from:
        - podSelector:
            matchLabels:
              {{- include "sync.serviceSelector" . | nindent 14 }}
{{- end }}
{{- end }}
