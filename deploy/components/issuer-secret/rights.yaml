apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-issuer-secret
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
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-issuer-secret}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: remesh-system}
