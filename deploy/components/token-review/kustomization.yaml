# Lets remesh serve check service accounts' tokens, for REMESH_ALLOWED_SUBJECTS.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
