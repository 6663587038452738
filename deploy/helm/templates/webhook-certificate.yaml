{{- if .Values.webhook.enabled }}
# The serving certificate has a CA of its own, so that a renewal leaves the API server's caBundle valid
# while the new files make their way to the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: remesh-webhook-self-signed
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: remesh-webhook-ca
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: remesh-webhook-ca
  secretName: remesh-webhook-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: remesh-webhook-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: remesh-webhook-ca
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  ca: {secretName: remesh-webhook-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: remesh-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  dnsNames: [remesh-webhook.{{ .Release.Namespace }}.svc]
  secretName: remesh-webhook-tls
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: remesh-webhook-ca}
{{- end }}
