{{- /* Kubernetes adds these to its own roles, which know nothing of a custom resource. Status stays the service's. */}}
{{- $read := list "get" "list" "watch" }}
{{- $write := concat $read (list "create" "update" "patch" "delete" "deletecollection") }}
{{- $kinds := list "scyllataskpolicies" "scyllabackups" "scyllarestores" }}
{{- /* A drill has the service create a ScyllaCluster for its author, so that role joins none and must be bound. */}}
{{- range list
  (dict "name" "view" "into" (list "view") "verbs" $read "resources" (append $kinds "scyllarestoredrills"))
  (dict "name" "edit" "into" (list "edit" "admin") "verbs" $write "resources" $kinds)
  (dict "name" "drill-author" "into" list "verbs" $write "resources" (list "scyllarestoredrills"))
}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "sync.globalName" $ }}.{{ .name }}
  labels:
    {{- include "sync.labels" $ | nindent 4 }}
    {{- range .into }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  - apiGroups: [scylla-task-sync.dev]
    resources: {{ toJson .resources }}
    verbs: {{ toJson .verbs }}
{{- end }}
