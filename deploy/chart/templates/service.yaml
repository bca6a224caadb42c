apiVersion: v1
kind: Service
metadata:
  {{- include "sync.metadata" (dict "root" . "labels" (include "sync.serviceSelector" . | fromYaml)) | nindent 2 }}
spec:
  selector:
    {{- include "sync.serviceSelector" . | nindent 4 }}
  ports:
    - { name: api, port: 8080, targetPort: api, appProtocol: {{ empty .Values.tlsSecret | ternary "http" "https" }} }
    - { name: metrics, port: 9090, targetPort: metrics, appProtocol: http }
{{- with .Values.metrics.allowFrom }}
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
    # The API checks its callers' tokens itself.
    - ports: [{ port: 8080 }]
    - ports: [{ port: 9090 }]
      from:
        {{- toYaml . | nindent 8 }}
{{- end }}
