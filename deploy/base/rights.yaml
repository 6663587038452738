apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh
rules:
  - apiGroups: [""]
    resources: [namespaces, pods, configmaps]
    verbs: [get, list, watch]
  # The policy remesh-restart-only limits what a patch may change.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get, list, watch, patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch, patch]
  # Unlike a deletion, an eviction honours disruption budgets.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, persistentvolumeclaims]
    verbs: [list]
  # Finding the meshes.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: [networking.istio.io]
    resources: [proxyconfigs]
    verbs: [list]
  # Finding what carries outside traffic.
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
  name: remesh
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: remesh-system}
