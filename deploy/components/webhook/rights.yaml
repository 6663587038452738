# An account of its own, which can write nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: remesh-webhook
  namespace: remesh-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-webhook
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, grpcroutes, gateways, gatewayclasses, referencegrants]
    verbs: [list, watch]
  - apiGroups: [application-networking.k8s.aws, multicluster.x-k8s.io]
    resources: [serviceexports]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-webhook}
subjects:
  - {kind: ServiceAccount, name: remesh-webhook, namespace: remesh-system}
