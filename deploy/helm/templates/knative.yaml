{{- if eq .Values.mode "knative" }}
apiVersion: sinks.knative.dev/v1alpha1
kind: JobSink
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  job:
    metadata:
      labels:
        app.kubernetes.io/name: remesh
        app.kubernetes.io/component: pass
        bindings.knative.dev/include: "true"
    spec:
      backoffLimit: 6
      ttlSecondsAfterFinished: 3600
      {{- include "remesh.failurePolicy" . | nindent 6 }}
      template: {{- include "remesh.passPod" . | nindent 8 }}
---
apiVersion: sources.knative.dev/v1
kind: SinkBinding
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  subject:
    apiVersion: batch/v1
    kind: Job
    selector:
      matchLabels:
        app.kubernetes.io/name: remesh
        app.kubernetes.io/component: pass
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: remesh}
{{- end }}
