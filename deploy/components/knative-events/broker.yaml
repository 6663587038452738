apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: remesh
  namespace: remesh-system
spec:
  delivery:
    retry: 8
    backoffPolicy: exponential
    backoffDelay: PT2S
    timeout: PT600S
---
# Every Trigger names what it takes, so that remesh's summaries in this Broker start nothing.
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: remesh-events
  namespace: remesh-system
spec:
  broker: remesh
  filters:
    - any:
        - exact: {type: mesh-upgraded}
        - suffix: {type: .mesh-upgraded}
        - exact: {type: trust-anchor-rotated}
        - suffix: {type: .trust-anchor-rotated}
        - exact: {type: timer}
        - suffix: {type: .timer}
        - exact: {type: dev.knative.sources.ping}
  subscriber:
    ref: {apiVersion: sinks.knative.dev/v1alpha1, kind: JobSink, name: remesh}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: remesh-mesh-changed
  namespace: remesh-system
spec:
  broker: remesh
  filters:
    - exact: {remeshwatch: mesh}
    - prefix: {type: dev.knative.apiserver.}
  subscriber:
    ref: {apiVersion: sinks.knative.dev/v1alpha1, kind: JobSink, name: remesh}
---
# For the component knative-bundle-repair. Additions and updates would be remesh's own writes.
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: remesh-bundle-deleted
  namespace: remesh-system
spec:
  broker: remesh
  filters:
    - exact: {remeshwatch: bundle}
    - exact: {type: dev.knative.apiserver.ref.delete}
  subscriber:
    ref: {apiVersion: sinks.knative.dev/v1alpha1, kind: JobSink, name: remesh}
