{{- define "sync.watchRules" -}}
- apiGroups: [scylla.scylladb.com]
  resources: [scyllaclusters]
  verbs: [get, list, watch]
- apiGroups: [scylla.scylladb.com]
  resources: [scyllaclusters/status]
  verbs: [patch]
- apiGroups: [scylla-task-sync.dev]
  resources: [scyllataskpolicies, scyllabackups, scyllarestores, scyllarestoredrills]
  verbs: [get, list, watch]
- apiGroups: [scylla-task-sync.dev]
  resources: [scyllataskpolicies/status, scyllabackups/status, scyllarestores/status, scyllarestoredrills/status]
  verbs: [patch]
# The service lists and watches only the metadata of labelled Secrets, but RBAC cannot say so.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "sync.drillRules" -}}
# To make a scratch cluster, restore into it, and remove it with its volumes.
- apiGroups: [scylla.scylladb.com]
  resources: [scyllaclusters]
  verbs: [create, delete]
- apiGroups: [scylla-task-sync.dev]
  resources: [scyllarestores, scyllataskpolicies]
  verbs: [create, delete]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list, delete]
{{- end }}

{{- define "sync.leaseRules" -}}
# To see whether the controller of an Operator before 1.18 is active.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [scylla-manager-controller-lock]
  verbs: [list, watch]
{{- end }}

{{- define "sync.grantee" -}}
- kind: ServiceAccount
  name: {{ include "sync.name" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- $name := include "sync.globalName" . }}
{{- $roles := list }}
{{- range .Values.watchNamespaces }}
{{- $roles = append $roles (dict "name" $name "namespace" . "rules" "sync.watchRules") }}
{{- end }}
{{- range (.Values.drills).namespaces }}
{{- $roles = append $roles (dict "name" (printf "%s.drills" $name) "namespace" . "rules" "sync.drillRules") }}
{{- end }}
{{- /* A Role in a namespace that does not exist would fail the install. `helm template` finds none. */}}
{{- $managerNamespace := include "sync.managerNamespace" . }}
{{- $hasLeaseRole := or (has $managerNamespace (append (.Values.watchNamespaces | default list) .Release.Namespace)) (lookup "v1" "Namespace" "" $managerNamespace) }}
{{- if $hasLeaseRole }}
{{- $roles = append $roles (dict "name" (printf "%s.lease" $name) "namespace" $managerNamespace "rules" "sync.leaseRules") }}
{{- end -}}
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
  # To see whether the Operator's own sync is active, from 1.18.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [scylladbmanagertasks.scylla.scylladb.com]
    verbs: [list, watch]
  {{- if not $hasLeaseRole }}
  {{- include "sync.leaseRules" . | nindent 2 }}
  {{- end }}
  {{- $namespaces := list }}
  {{- range $roles }}
  {{- $namespaces = append $namespaces .namespace }}
  {{- end }}
  {{- with append $namespaces (empty .Values.instanceId | ternary "kube-system" "") | compact | uniq }}
  # To tell a deleted namespace from a lost right. The uid of kube-system is the default instance id.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: {{ toJson . }}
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
{{- range $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .name }}
  namespace: {{ quote .namespace }}
  labels:
    {{- include "sync.labels" $ | nindent 4 }}
rules:
  {{- include .rules $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .name }}
  namespace: {{ quote .namespace }}
  labels:
    {{- include "sync.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .name }} }
subjects:
  {{- include "sync.grantee" $ | nindent 2 }}
{{- end }}
