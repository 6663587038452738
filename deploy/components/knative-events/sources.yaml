# Events can be lost, and a deferred restart needs a later pass: the timer sees to both.
apiVersion: sources.knative.dev/v1
kind: PingSource
metadata:
  name: remesh
  namespace: remesh-system
spec:
  schedule: "*/10 * * * *"
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: remesh}
---
# The ConfigMaps are chosen by label, because istiod rewrites its election ConfigMaps every few seconds.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: remesh-mesh
  namespace: remesh-system
spec:
  mode: Reference
  serviceAccountName: remesh-source
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: [linkerd, istio-system]}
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
