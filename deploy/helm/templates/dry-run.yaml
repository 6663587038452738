{{- /* The right to create pods ships only together with its policy. */}}
{{- if ne (toString .Values.settings.PREFLIGHT) "off" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: remesh-dry-run-only
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [pods]
  matchConditions:
    - name: by-remesh
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:remesh'
  validations:
    - expression: has(request.dryRun) && request.dryRun
      reason: Forbidden
      message: remesh may create pods only as dry runs
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: remesh-dry-run-only
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  policyName: remesh-dry-run-only
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-dry-run
  labels: {{- include "remesh.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-dry-run
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-dry-run}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: {{ .Release.Namespace }}}
{{- end }}
