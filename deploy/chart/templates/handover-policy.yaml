{{- if eq (include "sync.handoverPolicy" .) "on" }}
{{- $name := printf "%s.handover" (include "sync.globalName" .) }}
{{- $annotation := "scylla-operator.scylladb.com/disable-global-scylladb-manager-integration" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "sync.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [scylla.scylladb.com]
        apiVersions: [v1]
        resources: [scyllaclusters]
        operations: [UPDATE]
    {{- include "sync.policySelectors" . | nindent 4 }}
  matchConditions:
    # The Operator heeds no value but "true".
    - name: changes-owner
      expression: >-
        (object.metadata.?annotations[?"{{ $annotation }}"].orValue("") == "true") !=
        (oldObject.metadata.?annotations[?"{{ $annotation }}"].orValue("") == "true")
    # Upstream's own upgrade to 1.19 annotates Manager's database, which has no backup to lose.
    - name: not-managers-database
      expression: >-
        request.namespace != {{ include "sync.managerNamespace" . | quote }} ||
        size(oldObject.?spec.?backups.orValue([])) > 0
  validations:
    - expression: request.?options.?fieldManager.orValue("") == "scylla-task-sync-handover"
      reason: Forbidden
      messageExpression: >-
        "changing the annotation {{ $annotation }} by hand can delete the cluster's backup tasks from Manager, and " +
        "restart its pods; run `scylla-task-sync handover " + request.namespace + "/" + request.name +
        (oldObject.metadata.?annotations[?"{{ $annotation }}"].orValue("") == "true" ? " --back" : "") +
        "`, and commit the lines that it prints"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "sync.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
