{{/* Short enough to take a suffix and stay a DNS label. A name that is cut ends in a hash, so it stays unique. */}}
{{- define "sync.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- if gt (len $name) 52 -}}
{{- $name = printf "%s-%s" (trunc 43 $name) (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name must not collide. */}}
{{- define "sync.globalName" -}}
{{ include "sync.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "sync.redisName" -}}
{{ include "sync.name" . }}-redis
{{- end }}

{{- define "sync.redisPasswordSecret" -}}
{{ .Values.redis.passwordSecret | default (include "sync.redisName" .) | quote }}
{{- end }}

{{- define "sync.releaseLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Selectors tell the two workloads apart by their component, so it cannot be common to both. */}}
{{- define "sync.commonLabels" -}}
{{ omit (.Values.commonLabels | default dict) "app.kubernetes.io/component" | toYaml }}
{{- end }}

{{- define "sync.labels" -}}
{{- $own := dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service -}}
{{ merge $own (include "sync.releaseLabels" . | fromYaml) (include "sync.commonLabels" . | fromYaml) | toYaml }}
{{- end }}

{{/* Takes an image's values. With a digest, the tag is only for people to read. */}}
{{- define "sync.image" -}}
{{ list (list .repository .tag | compact | join ":") .digest | compact | join "@" | quote }}
{{- end }}

{{/* As the service itself would choose it. The roles need to know it too. */}}
{{- define "sync.managerNamespace" -}}
{{- $service := regexFind `^[^.]+\.[^.]+\.svc(\.|$)` (urlParse .Values.manager.url).hostname | lower -}}
{{ .Values.manager.namespace | default (splitList "." $service | rest | first) | default "scylla-manager" }}
{{- end }}

{{- define "sync.serviceSelector" -}}
{{ include "sync.releaseLabels" . }}
app.kubernetes.io/component: service
{{- end }}

{{- define "sync.redisSelector" -}}
{{ include "sync.releaseLabels" . }}
app.kubernetes.io/component: redis
{{- end }}

{{/* Takes the root context, then optionally `name` (default: the release's) and extra `labels`. */}}
{{- define "sync.metadata" -}}
name: {{ .name | default (include "sync.name" .root) }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "sync.labels" .root | fromYaml | merge (deepCopy (.labels | default dict)) | toYaml | nindent 2 }}
{{- end }}

{{/* What both pod specs share. Takes the root context and the workload's own `values`. */}}
{{- define "sync.podSettings" -}}
{{- /* Service links would turn a Service named "manager" or "redis" into variables that look like settings. */ -}}
enableServiceLinks: false
securityContext:
  {{- toYaml .root.Values.podSecurityContext | nindent 2 }}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key, $value := pick .values "affinity" "tolerations" "nodeSelector" "priorityClassName" "topologySpreadConstraints" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "sync.containerSecurityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

{{/* labelSelector in the text form that LABEL_SELECTOR takes. */}}
{{- define "sync.labelSelectorText" -}}
{{- $terms := list -}}
{{- range $key, $value := .matchLabels -}}
{{- $terms = append $terms (printf "%s=%s" $key $value) -}}
{{- end -}}
{{- range .matchExpressions -}}
{{- if has .operator (list "In" "NotIn") -}}
{{- $terms = append $terms (printf "%s %s (%s)" .key (lower .operator) (join "," .values)) -}}
{{- else -}}
{{- $terms = append $terms (printf "%s%s" (eq .operator "Exists" | ternary "" "!") .key) -}}
{{- end -}}
{{- end -}}
{{- join "," $terms -}}
{{- end }}

{{/* The newest version of MutatingAdmissionPolicy that the API server offers, or nothing. */}}
{{- define "sync.policyApiVersion" -}}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1beta1
{{- end -}}
{{- end }}

{{/* Narrows an admission policy to the ScyllaClusters that the service watches. */}}
{{- define "sync.policySelectors" -}}
{{- with .Values.watchNamespaces }}
namespaceSelector:
  matchExpressions:
    - { key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }} }
{{- end }}
{{- with .Values.labelSelector }}
objectSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* "on", "off" or "unsupported". An upgrade with --reuse-values may lack the value. */}}
{{- define "sync.handoverPolicy" -}}
{{- if not (dig "enabled" true (.Values.handoverPolicy | default dict)) -}}
off
{{- else if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version -}}
on
{{- else -}}
unsupported
{{- end -}}
{{- end }}

{{/* Takes a value's `name` and `text`. The schema has checked its form. */}}
{{- define "sync.checkDuration" -}}
{{- $seconds := 0.0 -}}
{{- range regexFindAll `[0-9.]+[smhd]` .text -1 -}}
{{- $seconds = mulf (trimAll "smhd" .) (get (dict "s" 1 "m" 60 "h" 3600 "d" 86400) (trunc -1 .)) | addf $seconds -}}
{{- end -}}
{{- if and .text (or (lt $seconds 1.0) (gt $seconds 604800.0) (ne $seconds (floor $seconds))) -}}
{{- fail (printf "%s is %s; expected whole seconds from 1s to 7d, such as 30s, 2m or 1h" .name .text) -}}
{{- end -}}
{{- end }}

{{/* A Kubernetes quantity or a size of Redis's, in bytes. 0 for a unit that no memory is given in. */}}
{{- define "sync.bytes" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 "kb" 1024 "mb" 1048576 "gb" 1073741824 -}}
{{- $number := regexFind `^[0-9.]+([eE][-+]?[0-9]+)?` (toString .) -}}
{{- mulf $number (get $units (trimPrefix $number (toString .))) | int64 -}}
{{- end }}

{{- define "sync.checkOwnRedis" -}}
{{- range $name, $value := pick . "sentinels" "caSecret" "clientCertSecret" "tlsServerName" -}}
{{- if $value -}}
{{- fail (printf "redis.%s needs redis.externalSecret, since the chart's own Redis has neither TLS nor Sentinels" $name) -}}
{{- end -}}
{{- end -}}
{{- $limit := ((.resources).limits).memory | default 0 -}}
{{- $limitBytes := include "sync.bytes" $limit | int64 -}}
{{- $maxBytes := include "sync.bytes" .maxmemory | int64 -}}
{{- if and $limitBytes (or (not $maxBytes) (ge $maxBytes $limitBytes)) -}}
{{- fail (printf "redis.maxmemory is %v; it must be above 0 and below redis.resources.limits.memory, which is %v, or Redis is killed when it fills" .maxmemory $limit) -}}
{{- end -}}
{{- end }}

{{/* The URL is known only where Helm can read the Secret, which `helm template` cannot. */}}
{{- define "sync.checkOutsideRedis" -}}
{{- $redis := .Values.redis -}}
{{- range $name, $value := pick $redis "caSecret" "clientCertSecret" "tlsServerName" -}}
{{- if and $value (lookup "v1" "Secret" $.Release.Namespace $redis.externalSecret | dig "data" "url" "" | b64dec | trim | hasPrefix "redis://") -}}
{{- fail (printf "redis.%s is for TLS, so the url in the Secret %s must begin with rediss://" $name $redis.externalSecret) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* Refuses values that would not run, and that the schema cannot tell. */}}
{{- define "sync.checkValues" -}}
{{- include "sync.checkDuration" (dict "name" "resyncInterval" "text" (.Values.resyncInterval | default "")) -}}
{{- include "sync.checkDuration" (dict "name" "manager.timeout" "text" (.Values.manager.timeout | default "")) -}}
{{- range (.Values.drills).namespaces -}}
{{- if and $.Values.watchNamespaces (not (has . $.Values.watchNamespaces)) -}}
{{- fail (printf "drills.namespaces has %s, which is not watched; add it to watchNamespaces" .) -}}
{{- end -}}
{{- end -}}
{{- if .Values.redis.externalSecret -}}
{{- include "sync.checkOutsideRedis" . -}}
{{- else -}}
{{- include "sync.checkOwnRedis" .Values.redis -}}
{{- end -}}
{{- end }}
