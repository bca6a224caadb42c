{{- define "sync.watchRules" -}}
- apiGroups: [scylla.scylladb.com]
  resources: [scyllaclusters]
  verbs: [get, list, watch]
- apiGroups: [scylla.scylladb.com]
  resources: [scyllaclusters/status]
  verbs: [patch]
- apiGroups: [scylla-task-sync.dev]
  resources: [scyllataskpolicies]
  verbs: [get, list, watch]
- apiGroups: [scylla-task-sync.dev]
  resources: [scyllataskpolicies/status]
  verbs: [patch]
# The service lists and watches only the metadata of labelled Secrets, but RBAC cannot say so.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "sync.grantee" -}}
- kind: ServiceAccount
  name: {{ include "sync.name" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- $name := include "sync.globalName" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sync.metadata" (dict "root" .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "sync.labels" . | nindent 4 }}
rules:
  # To check the tokens and rights of the API's callers.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # To tell a deleted object from a deleted CRD.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [scyllaclusters.scylla.scylladb.com, scyllataskpolicies.scylla-task-sync.dev]
    verbs: [get]
  # To see whether the Operator's own sync is active: from 1.18 by this CRD, and before that by this Lease.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [scylladbmanagertasks.scylla.scylladb.com]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [scylla-manager-controller-lock]
    verbs: [list, watch]
  {{- if not .Values.instanceId }}
  # Its uid is the default instance id.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  {{- end }}
  {{- if not .Values.watchNamespaces }}
  {{- include "sync.watchRules" . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "sync.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects:
  {{- include "sync.grantee" . | nindent 2 }}
{{- range .Values.watchNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels:
    {{- include "sync.labels" $ | nindent 4 }}
rules:
  {{- include "sync.watchRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels:
    {{- include "sync.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  {{- include "sync.grantee" $ | nindent 2 }}
{{- end }}
