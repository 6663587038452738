{{- /* Each right comes with the setting that needs it. */}}
{{- if or .Values.portForward (eq (toString .Values.settings.PROBE) "port-forward") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-port-forward
  labels: {{- include "remesh.labels" . | nindent 4 }}
rules:
  # This reaches every port of every pod, past any NetworkPolicy. The WebSocket protocol asks with get.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-port-forward
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-port-forward}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: {{ .Release.Namespace }}}
{{- end }}
{{- if eq (toString .Values.settings.ISSUER_SECRET) "true" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-issuer-secret
  labels: {{- include "remesh.labels" . | nindent 4 }}
rules:
  # The Secret also holds the issuer's private key. The role is cluster-wide because Linkerd's namespace varies.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [linkerd-identity-issuer]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-issuer-secret
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-issuer-secret}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: {{ .Release.Namespace }}}
{{- end }}
{{- if .Values.settings.TRUST_BUNDLE }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: remesh-bundle-copies-only
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [configmaps]
  matchConditions:
    - name: by-remesh
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:remesh'
    - name: not-its-state
      expression: request.namespace != '{{ .Release.Namespace }}' || object.metadata.name != 'remesh-state'
  validations:
    # The old object needs the label too, or remesh could take over any ConfigMap by adding it.
    - expression: >-
        [object, oldObject].all(o, o == null || o.metadata.?labels[?'remesh.dev/trust-bundle-copy'].orValue('') == 'true')
      reason: Forbidden
      message: remesh may write only the ConfigMaps labelled remesh.dev/trust-bundle-copy=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: remesh-bundle-copies-only
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  policyName: remesh-bundle-copies-only
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-trust-bundle
  labels: {{- include "remesh.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-trust-bundle
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-trust-bundle}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: {{ .Release.Namespace }}}
{{- end }}
{{- if include "remesh.allowedSubjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-token-review
  labels: {{- include "remesh.labels" . | nindent 4 }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-token-review
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-token-review}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: {{ .Release.Namespace }}}
{{- end }}
