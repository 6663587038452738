# For deploy/knative, where Knative's feature authentication-oidc is on: only remesh-system may send events.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - policy.yaml
