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
