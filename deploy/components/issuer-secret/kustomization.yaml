# Lets remesh read Linkerd's issuer certificate, for REMESH_ISSUER_SECRET=true.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
