{{- $apiVersion := include "sync.policyApiVersion" . }}
{{- if and .Values.statusPolicy.enabled $apiVersion }}
{{- $name := include "sync.globalName" . }}
{{- $service := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "sync.name" .) -}}
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "sync.labels" . | nindent 4 }}
spec:
  # A fault here must never block the Operator. Without the policy the service only writes its fields back later.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [scylla.scylladb.com]
        apiVersions: [v1]
        resources: [scyllaclusters/status]
        operations: [UPDATE]
    {{- include "sync.policySelectors" . | nindent 4 }}
  matchConditions:
    - name: another-writer
      expression: {{ printf "!(request.userInfo.username in %s)" (prepend (.Values.statusPolicy.exemptUsers | default list) $service | toJson) | quote }}
    # Until a cluster has this annotation the fields are the Operator's, and it must be able to remove them.
    - name: handed-over
      expression: >-
        oldObject.metadata.?annotations[?"scylla-operator.scylladb.com/disable-global-scylladb-manager-integration"]
        .orValue("") == "true"
    - name: has-status
      expression: has(oldObject.status)
  mutations:
    # Only an erased field comes back. A new value stands, so the controller of Operator 1.17 can take over again.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(object.status) ? [] : [JSONPatch{op: "add", path: "/status", value: {}}]
    {{- range list "managerId" "backups" "repairs" }}
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(oldObject.status.{{ . }}) && !has(object.status.{{ . }})
          ? [JSONPatch{op: "add", path: "/status/{{ . }}", value: oldObject.status.{{ . }} }]
          : []
    {{- end }}
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "sync.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
{{- end }}
