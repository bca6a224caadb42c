{{- $monitor := .Values.metrics.serviceMonitor }}
{{- if $monitor.enabled }}
{{- $name := include "sync.name" . }}
{{- $scraper := printf "%s-scraper" $name }}
{{- $role := printf "%s.%s" $scraper .Release.Namespace -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "sync.metadata" (dict "root" . "labels" $monitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "sync.serviceSelector" . | nindent 6 }}
  endpoints:
    - port: api
      path: /metrics
      interval: {{ $monitor.interval }}
      authorization:
        credentials: { name: {{ $scraper }}, key: token }
      {{- if .Values.tlsSecret }}
      scheme: https
      tlsConfig:
        {{- with $monitor.tlsConfig }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        serverName: {{ $name }}.{{ .Release.Namespace }}.svc
        ca:
          secret: { name: {{ quote .Values.tlsSecret }}, key: ca.crt }
        {{- end }}
      {{- end }}
---
# Scrapes use an account that can do nothing else, so that Prometheus need not send its own token.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sync.metadata" (dict "root" . "name" $scraper) | nindent 2 }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- include "sync.metadata" (dict "root" . "name" $scraper) | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ $scraper }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "sync.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "sync.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }} }
subjects:
  - { kind: ServiceAccount, name: {{ $scraper }}, namespace: {{ quote .Release.Namespace }} }
{{- end }}
