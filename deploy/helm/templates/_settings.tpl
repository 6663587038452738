{{- /* The entries of env that come from .Values.settings. */}}
{{- define "remesh.settings" -}}
- {name: REMESH_STATE_NAMESPACE, value: {{ quote .Release.Namespace }} }
{{- range $name, $value := .Values.settings }}
- {name: REMESH_{{ $name }}, value: {{ kindIs "slice" $value | ternary (join "," $value) (toString $value) | quote }} }
{{- end }}
{{- end }}

{{- /* The entries of env that the mode decides. */}}
{{- define "remesh.modeSettings" -}}
{{- with include "remesh.allowedSubjects" . }}
- {name: REMESH_ALLOWED_SUBJECTS, value: {{ quote . }} }
{{- end }}
{{- if eq .Values.mode "deployment" }}
{{- if .Values.serve.tokenSecret }}
- {name: REMESH_TOKEN_FILE, value: /etc/remesh/token/token}
{{- end }}
{{- if .Values.serve.tlsSecret }}
- {name: REMESH_TLS_CERT_FILE, value: /etc/remesh/tls/tls.crt}
- {name: REMESH_TLS_KEY_FILE, value: /etc/remesh/tls/tls.key}
{{- end }}
{{- else if eq .Values.mode "knative-service" }}
{{- if hasKey .Values.settings "PASS_TIMEOUT" }}
{{- fail "settings.PASS_TIMEOUT must fit the request's timeout in mode knative-service; set knative.timeoutSeconds, from which it follows" }}
{{- end }}
- {name: REMESH_PASS_TIMEOUT, value: {{ sub .Values.knative.timeoutSeconds 120 }}s}
{{- if not .Values.serve.allowedSubjects }}
- {name: REMESH_AUTH, value: none}
{{- else if not .Values.knative.oidc }}
{{- fail "serve.allowedSubjects would lock the Triggers out in mode knative-service; set knative.oidc=true, so that they send tokens" }}
{{- end }}
{{- else if eq .Values.mode "keda" }}
{{- if .Values.nats.urlSecret }}
- {name: REMESH_NATS_URL, valueFrom: {secretKeyRef: {name: {{ quote .Values.nats.urlSecret }}, key: url} } }
{{- else }}
- {name: REMESH_NATS_URL, value: {{ quote .Values.nats.url }} }
{{- end }}
- {name: REMESH_NATS_STREAM, value: {{ quote .Values.nats.stream }} }
- {name: REMESH_NATS_CONSUMER, value: {{ quote .Values.nats.consumer }} }
{{- end }}
{{- end }}

{{- define "remesh.allowedSubjects" -}}
{{- if eq .Values.mode "deployment" }}
{{- prepend .Values.serve.allowedSubjects (printf "%s/remesh-sender" .Release.Namespace) | join "," }}
{{- else if eq .Values.mode "knative-service" }}
{{- join "," .Values.serve.allowedSubjects }}
{{- end }}
{{- end }}

{{- define "remesh.scheme" -}}
{{ if .Values.serve.tlsSecret }}HTTPS{{ else }}HTTP{{ end }}
{{- end }}

{{- /* A Trigger sends its OIDC token only to a subscriber that has an audience. */}}
{{- define "remesh.subscriber" -}}
{{- if eq .Values.mode "knative" -}}
ref: {apiVersion: sinks.knative.dev/v1alpha1, kind: JobSink, name: remesh}
{{- else -}}
ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: remesh}
{{- if .Values.knative.oidc }}
audience: {{ .Values.settings.TOKEN_AUDIENCE | default "remesh" | quote }}
{{- end }}
{{- end }}
{{- end }}
