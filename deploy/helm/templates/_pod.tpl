{{- define "remesh.labels" -}}
app.kubernetes.io/name: remesh
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "remesh.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- /* Takes root and component. It ends with the annotations, so that a caller can add to them. */}}
{{- define "remesh.podMetadata" -}}
labels:
  {{- include "remesh.labels" .root | nindent 2 }}
  app.kubernetes.io/component: {{ .component }}
  sidecar.istio.io/inject: "false"
  istio.io/dataplane-mode: none
annotations:
  linkerd.io/inject: disabled
{{- end }}

{{- define "remesh.podSpec" -}}
enableServiceLinks: false
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "remesh.securityContext" -}}
runAsNonRoot: true
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- /* All of the mode's container but its args. */}}
{{- define "remesh.container" -}}
name: remesh
image: {{ include "remesh.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  {{- include "remesh.settings" . | nindent 2 }}
  {{- include "remesh.modeSettings" . | trim | nindent 2 }}
resources: {{ toJson .Values.resources }}
securityContext: {{- include "remesh.securityContext" . | nindent 2 }}
{{- end }}

{{- define "remesh.passPod" -}}
metadata: {{- include "remesh.podMetadata" (dict "root" . "component" "pass") | nindent 2 }}
spec:
  serviceAccountName: remesh
  restartPolicy: Never
  terminationGracePeriodSeconds: 60
  {{- include "remesh.podSpec" . | nindent 2 }}
  containers:
    - {{- include "remesh.container" . | nindent 6 }}
      args: [run, --output, json]
{{- end }}

{{- /* A drained node is no failure of the pass; bad settings or a bad event would only fail again. */}}
{{- define "remesh.failurePolicy" -}}
podFailurePolicy:
  rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
    - action: FailJob
      onExitCodes: {containerName: remesh, operator: In, values: [2]}
{{- end }}
