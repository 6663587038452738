# The readiness-gate webhook, for clusters where nothing else injects the gate. It needs cert-manager.
# It acts only in namespaces labelled remesh.dev/readiness-gates=enabled. See docs/guides/gateways.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
  - certificate.yaml
  - deployment.yaml
  - configuration.yaml
