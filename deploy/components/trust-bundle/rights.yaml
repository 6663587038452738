apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: remesh-bundle-copies-only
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
      expression: request.userInfo.username == 'system:serviceaccount:remesh-system:remesh'
    - name: not-its-state
      expression: request.namespace != 'remesh-system' || object.metadata.name != 'remesh-state'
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
spec:
  policyName: remesh-bundle-copies-only
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-trust-bundle
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-trust-bundle
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-trust-bundle}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: remesh-system}
