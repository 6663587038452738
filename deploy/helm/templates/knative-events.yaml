{{- if hasPrefix "knative" .Values.mode }}
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  delivery:
    retry: 8
    backoffPolicy: exponential
    backoffDelay: PT2S
    timeout: PT{{ .Values.knative.timeoutSeconds }}S
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: remesh-events
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  broker: remesh
  filters:
    - any:
        - exact: {type: mesh-upgraded}
        - suffix: {type: .mesh-upgraded}
        - exact: {type: trust-anchor-rotated}
        - suffix: {type: .trust-anchor-rotated}
        - exact: {type: timer}
        - suffix: {type: .timer}
        - exact: {type: dev.knative.sources.ping}
  subscriber:
    {{- include "remesh.subscriber" . | nindent 4 }}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: remesh-mesh-changed
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  broker: remesh
  filters:
    - exact: {remeshwatch: mesh}
    - prefix: {type: dev.knative.apiserver.}
  subscriber:
    {{- include "remesh.subscriber" . | nindent 4 }}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: remesh-bundle-deleted
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  broker: remesh
  filters:
    - exact: {remeshwatch: bundle}
    - exact: {type: dev.knative.apiserver.ref.delete}
  subscriber:
    {{- include "remesh.subscriber" . | nindent 4 }}
---
apiVersion: sources.knative.dev/v1
kind: PingSource
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.schedule }}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: remesh}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: remesh-mesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  mode: Reference
  serviceAccountName: remesh-source
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson .Values.knative.meshNamespaces }} }
  resources:
    # linkerd-config and linkerd-identity-trust-roots
    - apiVersion: v1
      kind: ConfigMap
      selector:
        matchExpressions:
          - {key: linkerd.io/control-plane-ns, operator: Exists}
    # linkerd-identity-trust-roots, where trust-manager writes it
    - apiVersion: v1
      kind: ConfigMap
      selector:
        matchLabels: {trust.cert-manager.io/bundle: linkerd-identity-trust-roots}
    # each Istio revision's mesh and injector configuration
    - apiVersion: v1
      kind: ConfigMap
      selector:
        matchLabels: {operator.istio.io/component: Pilot}
    # istio-ca-root-cert
    - apiVersion: v1
      kind: ConfigMap
      selector:
        matchLabels: {istio.io/config: "true"}
  ceOverrides:
    extensions: {remeshwatch: mesh}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: remesh}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: remesh-source
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-source
  labels: {{- include "remesh.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-source
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-source}
subjects:
  - {kind: ServiceAccount, name: remesh-source, namespace: {{ .Release.Namespace }}}
{{- if .Values.settings.TRUST_BUNDLE }}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: remesh-bundle
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  mode: Reference
  serviceAccountName: remesh-source
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: Exists}
  resources:
    - apiVersion: v1
      kind: ConfigMap
      selector:
        matchLabels: {remesh.dev/trust-bundle-copy: "true"}
  ceOverrides:
    extensions: {remeshwatch: bundle}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: remesh}
{{- end }}
{{- if .Values.knative.oidc }}
---
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: remesh
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  from:
    - sub: system:serviceaccount:{{ .Release.Namespace }}:*
    {{- range .Values.knative.senders }}
    - sub: {{ quote . }}
    {{- end }}
{{- end }}
{{- end }}
