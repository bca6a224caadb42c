{{- $metrics := .Values.metrics }}
{{- $name := include "sync.name" . }}
{{- if $metrics.rules.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "sync.metadata" (dict "root" . "labels" $metrics.rules.labels) | nindent 2 }}
spec:
  {{- $runbooks := "docs/runbooks.md" }}
  {{- $rules := .Files.Get "files/alerts.yaml" | replace $runbooks ($metrics.rules.runbookUrl | default $runbooks) }}
  {{- /* Each release watches its own series, so that a healthy one cannot hide another that is down. */}}
  {{- $rules | replace `job="scylla-task-sync"` (printf `job=%q, namespace=%q` $name .Release.Namespace) | nindent 2 }}
{{- end }}
{{- if $metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sync.metadata" (dict "root" . "name" (printf "%s-dashboard" $name) "labels" $metrics.dashboard.labels) | nindent 2 }}
data:
  scylla-task-sync.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
