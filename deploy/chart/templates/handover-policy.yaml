{{- if eq (include "sync.handoverPolicy" .) "on" }}
{{- $name := printf "%s.handover" (include "sync.globalName" .) }}
{{- $command := "scylla-task-sync-handover" }}
{{- $lastApplied := "kubectl.kubernetes.io/last-applied-configuration" }}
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
    - name: not-the-command
      expression: request.?options.?fieldManager.orValue("") != "{{ $command }}"
  variables:
    # The Operator heeds no value but "true".
    - name: wasOurs
      expression: oldObject.metadata.?annotations[?"{{ $annotation }}"].orValue("") == "true"
    - name: isOurs
      expression: object.metadata.?annotations[?"{{ $annotation }}"].orValue("") == "true"
    # Upstream's own upgrade to 1.19 annotates Manager's database, which has no backup to lose.
    - name: isManagersDatabase
      expression: >-
        request.namespace == {{ include "sync.managerNamespace" . | quote }} &&
        size(oldObject.?spec.?backups.orValue([])) == 0
    - name: wasPinnedByCommand
      expression: >-
        oldObject.metadata.?managedFields.orValue([]).exists(entry,
          entry.?manager.orValue("") == "{{ $command }}" && entry.?fieldsV1[?"f:spec"][?"f:podMetadata"].hasValue())
    - name: oldPin
      expression: oldObject.?spec.?podMetadata.?annotations.orValue({})
    - name: pin
      expression: object.?spec.?podMetadata.?annotations.orValue({})
    - name: dropsPin
      expression: >-
        size(variables.oldPin) > 0 && size(variables.pin) == 0 ||
        "{{ $lastApplied }}" in variables.oldPin && !("{{ $lastApplied }}" in variables.pin)
  validations:
    - expression: variables.wasOurs == variables.isOurs || variables.isManagersDatabase
      reason: Forbidden
      messageExpression: >-
        "changing the annotation {{ $annotation }} by hand can delete the cluster's backup tasks from Manager, and " +
        "restart its pods; run `scylla-task-sync handover " + request.namespace + "/" + request.name +
        (variables.wasOurs ? " --back" : "") + "`, and commit the lines that it prints"
    - expression: "!variables.dropsPin || !variables.wasPinnedByCommand"
      reason: Forbidden
      message: >-
        dropping what `scylla-task-sync handover` put in spec.podMetadata.annotations restarts the database; apply a
        manifest that keeps the lines that it printed, or pass --field-manager={{ $command }} to restart on purpose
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
