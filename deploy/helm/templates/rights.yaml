apiVersion: v1
kind: ServiceAccount
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh
  labels: {{- include "remesh.labels" . | nindent 4 }}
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
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: {{ .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: remesh-state
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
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
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: remesh-state}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: {{ .Release.Namespace }}}
