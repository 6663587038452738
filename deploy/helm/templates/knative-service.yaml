{{- if eq .Values.mode "knative-service" }}
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    metadata:
      {{- include "remesh.podMetadata" (dict "root" . "component" "serve") | nindent 6 }}
        autoscaling.knative.dev/min-scale: "0"
        autoscaling.knative.dev/max-scale: "1"
    spec:
      serviceAccountName: remesh
      {{- include "remesh.podSpec" . | nindent 6 }}
      timeoutSeconds: {{ .Values.knative.timeoutSeconds }}
      responseStartTimeoutSeconds: {{ .Values.knative.timeoutSeconds }}
      containers:
        - {{- include "remesh.container" . | nindent 10 }}
          args: [serve]
          readinessProbe:
            httpGet: {path: /readyz}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: remesh
      app.kubernetes.io/component: serve
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: {{ toJson .Values.knative.ingressNamespaces }}
{{- end }}
