{{- /* Kubernetes adds these to its own roles, which know nothing of a custom resource. Status stays the service's. */}}
{{- $read := list "get" "list" "watch" }}
{{- range list
  (dict "into" (list "view") "verbs" $read)
  (dict "into" (list "edit" "admin") "verbs" (concat $read (list "create" "update" "patch" "delete" "deletecollection")))
}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "sync.globalName" $ }}.{{ first .into }}
  labels:
    {{- include "sync.labels" $ | nindent 4 }}
    {{- range .into }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  - apiGroups: [scylla-task-sync.dev]
    resources: [scyllataskpolicies, scyllabackups, scyllarestores]
    verbs: {{ toJson .verbs }}
{{- end }}
