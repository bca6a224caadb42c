{{- include "sync.checkValues" . }}
{{- $values := .Values }}
{{- $scheme := empty $values.tlsSecret | ternary "HTTP" "HTTPS" }}
{{- $settings := dict
  "HOST" "::"
  "PORT" "8080"
  "MANAGER_URL" $values.manager.url
  "MANAGER_NAMESPACE" (include "sync.managerNamespace" .)
  "MANAGER_TIMEOUT" $values.manager.timeout
  "REDIS_SENTINELS" (join "," $values.redis.sentinels)
  "REDIS_TLS_SERVER_NAME" $values.redis.tlsServerName
  "WATCH_NAMESPACES" (join "," $values.watchNamespaces)
  "DRILL_NAMESPACES" (join "," ($values.drills).namespaces)
  "LABEL_SELECTOR" (include "sync.labelSelectorText" ($values.labelSelector | default dict))
  "RESYNC_INTERVAL" $values.resyncInterval
  "CONCURRENCY" $values.concurrency
  "INSTANCE_ID" $values.instanceId
  "ON_DELETE" $values.onDelete
  "LOG_LEVEL" $values.logLevel
}}
{{- $mounts := list }}
{{- range list
  (dict "name" "tls" "secret" $values.tlsSecret "files" (dict "TLS_CERT_FILE" "tls.crt" "TLS_KEY_FILE" "tls.key"))
  (dict "name" "manager-ca" "secret" $values.manager.caSecret "files" (dict "MANAGER_CA_FILE" "ca.crt"))
  (dict "name" "manager-client" "secret" $values.manager.clientCertSecret "files" (dict "MANAGER_CERT_FILE" "tls.crt" "MANAGER_KEY_FILE" "tls.key"))
  (dict "name" "redis-ca" "secret" $values.redis.caSecret "files" (dict "REDIS_CA_FILE" "ca.crt"))
  (dict "name" "redis-client" "secret" $values.redis.clientCertSecret "files" (dict "REDIS_CERT_FILE" "tls.crt" "REDIS_KEY_FILE" "tls.key"))
}}
{{- if .secret }}
{{- $path := printf "/etc/scylla-task-sync/%s" .name }}
{{- $mounts = append $mounts (set . "path" $path) }}
{{- range $variable, $file := .files }}
{{- $_ := set $settings $variable (printf "%s/%s" $path $file) }}
{{- end }}
{{- end }}
{{- end }}
{{- /*
A Deployment with no strategy gets `rollingUpdate` as a default, which may not stand beside Recreate. A server-side
apply removes only fields that the same client has applied before. So this hook has Helm apply the Deployment once
just as it is, defaults included, which starts and stops no pod.
*/}}
{{- $live := lookup "apps/v1" "Deployment" .Release.Namespace (include "sync.name" .) }}
{{- $isServerSide := false }}
{{- range dig "metadata" "managedFields" list $live }}
{{- $isServerSide = or $isServerSide (and (hasPrefix "helm" .manager) (eq .operation "Apply")) }}
{{- end }}
{{- if and $isServerSide (dig "spec" "strategy" "rollingUpdate" nil $live) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sync.metadata" (dict "root" .) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade
    # With no policy, Helm would delete the Deployment first, and not wait for its pods.
    helm.sh/hook-delete-policy: hook-failed
    meta.helm.sh/release-name: {{ quote .Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .Release.Namespace }}
spec:
  {{- toYaml $live.spec | nindent 2 }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sync.metadata" (dict "root" .) | nindent 2 }}
  annotations:
    # Argo CD has no `lookup` for the hook above. A client-side apply removes `rollingUpdate` by itself.
    argocd.argoproj.io/sync-options: ServerSideApply=false
spec:
  replicas: {{ $values.replicas }}
  # Releases of two formats must not run side by side: the older would undo the newer's guards.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "sync.serviceSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "sync.serviceSelector" . | fromYaml) ($values.podLabels | default dict) (include "sync.commonLabels" . | fromYaml) | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "sync.name" . }}
      # Running syncs get 25 seconds to finish.
      terminationGracePeriodSeconds: 30
      {{- include "sync.podSettings" (dict "root" . "values" $values) | nindent 6 }}
      containers:
        - name: service
          image: {{ include "sync.image" (merge (dict) $values.image (dict "tag" .Chart.AppVersion)) }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args: [run]
          env:
            {{- range $name, $value := $settings }}
            {{- if $value }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- end }}
            {{- if $values.redis.externalSecret }}
            - name: REDIS_URL
              valueFrom:
                secretKeyRef: { name: {{ quote $values.redis.externalSecret }}, key: url }
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: {{ quote $values.redis.externalSecret }}, key: password, optional: true }
            {{- if $values.redis.sentinels }}
            - name: REDIS_SENTINEL_USERNAME
              valueFrom:
                secretKeyRef: { name: {{ quote $values.redis.externalSecret }}, key: sentinelUsername, optional: true }
            - name: REDIS_SENTINEL_PASSWORD
              valueFrom:
                secretKeyRef: { name: {{ quote $values.redis.externalSecret }}, key: sentinelPassword, optional: true }
            {{- end }}
            {{- else }}
            - name: REDIS_URL
              value: redis://{{ include "sync.redisName" . }}.{{ .Release.Namespace }}.svc:6379
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: {{ include "sync.redisPasswordSecret" . }}, key: password }
            {{- end }}
            {{- with $values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: api, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ $scheme }} }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: api, scheme: {{ $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            {{- include "sync.containerSecurityContext" . | nindent 12 }}
          {{- with $mounts }}
          volumeMounts:
            {{- range . }}
            - { name: {{ .name }}, mountPath: {{ .path }}, readOnly: true }
            {{- end }}
      volumes:
        {{- range . }}
        - name: {{ .name }}
          secret:
            secretName: {{ quote .secret }}
            # Only the keys that are read: an authority's Secret may also hold its private key.
            items:
              {{- range .files }}
              - { key: {{ . }}, path: {{ . }} }
              {{- end }}
        {{- end }}
          {{- end }}
