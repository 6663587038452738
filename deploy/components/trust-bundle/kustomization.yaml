# Lets remesh copy a trust bundle into the meshed namespaces, for REMESH_TRUST_BUNDLE.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
