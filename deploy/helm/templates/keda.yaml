{{- if eq .Values.mode "keda" }}
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  maxReplicaCount: 1
  pollingInterval: 15
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  rollout:
    strategy: gradual
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ quote .Values.nats.monitoringEndpoint }}
        account: {{ quote .Values.nats.account }}
        stream: {{ quote .Values.nats.stream }}
        consumer: {{ quote .Values.nats.consumer }}
        lagThreshold: "1"
  jobTargetRef:
    backoffLimit: 0
    template: {{- include "remesh.passPod" . | nindent 6 }}
{{- if .Values.nats.setup }}
---
apiVersion: batch/v1
kind: Job
metadata:
  # A Job's template cannot change, so each revision of the release has its own.
  name: remesh-setup-nats-{{ .Release.Revision }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  backoffLimit: 6
  {{- include "remesh.failurePolicy" . | nindent 2 }}
  template:
    metadata: {{- include "remesh.podMetadata" (dict "root" . "component" "setup") | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      restartPolicy: Never
      {{- include "remesh.podSpec" . | nindent 6 }}
      containers:
        - {{- include "remesh.container" . | nindent 10 }}
          args: [setup-nats]
{{- end }}
{{- end }}
