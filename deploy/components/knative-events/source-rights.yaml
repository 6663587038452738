# Knative's adapter has an account of its own, which can restart nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: remesh-source
  namespace: remesh-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-source
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-source
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-source}
subjects:
  - {kind: ServiceAccount, name: remesh-source, namespace: remesh-system}
