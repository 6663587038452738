# Knative Serving in place of the JobSink: it scales to zero, and a pass must end within one request.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - network-policy.yaml
  - service.yaml
components:
  - ../components/knative-events
patches:
  - target: {kind: Trigger}
    patch: |
      - op: replace
        path: /spec/subscriber/ref
        value: {apiVersion: serving.knative.dev/v1, kind: Service, name: remesh}
labels:
  - pairs:
      app.kubernetes.io/name: remesh
