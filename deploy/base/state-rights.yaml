apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: remesh-state
  namespace: remesh-system
rules:
  # RBAC cannot limit a creation to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [remesh]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [remesh-state]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: remesh-state
  namespace: remesh-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: remesh-state}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: remesh-system}
