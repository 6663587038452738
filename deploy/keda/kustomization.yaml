# KEDA starts a Job while NATS JetStream holds an event.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - nats.yaml
  - scaledjob.yaml
labels:
  - pairs:
      app.kubernetes.io/name: remesh
