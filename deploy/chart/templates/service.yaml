apiVersion: v1
kind: Service
metadata:
  {{- include "sync.metadata" (dict "root" . "labels" (include "sync.serviceSelector" . | fromYaml)) | nindent 2 }}
spec:
  selector:
    {{- include "sync.serviceSelector" . | nindent 4 }}
  ports:
    - { name: api, port: 8080, targetPort: api, appProtocol: {{ empty .Values.tlsSecret | ternary "http" "https" }} }
{{- with .Values.allowFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sync.metadata" (dict "root" $) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sync.serviceSelector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 8080 }]
      from:
        {{- toYaml . | nindent 8 }}
{{- end }}
