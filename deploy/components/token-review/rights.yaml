apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-token-review
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-token-review
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-token-review}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: remesh-system}
