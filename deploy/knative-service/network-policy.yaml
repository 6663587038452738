# Knative's own namespaces only. Whoever can reach its cluster-local gateway still reaches remesh through it:
# docs/reference/security.md shows how to close that with OIDC.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: remesh
  namespace: remesh-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: remesh
      app.kubernetes.io/component: serve
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: [knative-serving, knative-eventing, kourier-system, istio-system, contour-internal]
