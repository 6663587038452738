apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-port-forward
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
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-port-forward}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: remesh-system}
