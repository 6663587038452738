{{- if eq .Values.mode "deployment" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  # Only one pass runs at a time, and one replica lets equal events share it.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: remesh
      app.kubernetes.io/component: serve
  template:
    metadata:
      {{- include "remesh.podMetadata" (dict "root" . "component" "serve") | nindent 6 }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        prometheus.io/scheme: {{ lower (include "remesh.scheme" .) }}
    spec:
      serviceAccountName: remesh
      terminationGracePeriodSeconds: 60
      {{- include "remesh.podSpec" . | nindent 6 }}
      containers:
        - {{- include "remesh.container" . | nindent 10 }}
          args: [serve]
          ports:
            - {name: events, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: events, scheme: {{ include "remesh.scheme" . }} }
          livenessProbe:
            httpGet: {path: /healthz, port: events, scheme: {{ include "remesh.scheme" . }} }
            failureThreshold: 6
      {{- if or .Values.serve.tokenSecret .Values.serve.tlsSecret }}
          volumeMounts:
            {{- if .Values.serve.tokenSecret }}
            - {name: token, mountPath: /etc/remesh/token, readOnly: true}
            {{- end }}
            {{- if .Values.serve.tlsSecret }}
            - {name: tls, mountPath: /etc/remesh/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- with .Values.serve.tokenSecret }}
        - {name: token, secret: {secretName: {{ quote . }} } }
        {{- end }}
        {{- with .Values.serve.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }} } }
        {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  selector:
    app.kubernetes.io/name: remesh
    app.kubernetes.io/component: serve
  ports:
    - {name: {{ lower (include "remesh.scheme" .) }}, port: {{ if .Values.serve.tlsSecret }}443{{ else }}80{{ end }}, targetPort: events}
---
# It has no rights in the cluster. Whoever may create its token may send events.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: remesh-sender
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
automountServiceAccountToken: false
{{- end }}
