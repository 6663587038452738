# Lets remesh read the proxies' certificates through the API server, where it cannot reach pod IPs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
