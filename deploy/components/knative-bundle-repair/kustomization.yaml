# With Knative and the component trust-bundle: a deleted copy of the bundle starts a pass at once.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - source.yaml
