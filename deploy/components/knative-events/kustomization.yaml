# The Broker, its sources and its Triggers, for deploy/knative and deploy/knative-service.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - broker.yaml
  - sources.yaml
  - source-rights.yaml
