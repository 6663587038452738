apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: remesh-bundle
  namespace: remesh-system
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
