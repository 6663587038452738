# Knative Eventing with one Job for each event, since a pass can last hours.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - jobsink.yaml
components:
  - ../components/knative-events
labels:
  - pairs:
      app.kubernetes.io/name: remesh
# In the order written, so that each policy is in place before the right that it narrows.
sortOptions:
  order: fifo
