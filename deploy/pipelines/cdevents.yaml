# For deploy/knative: take CDEvents, and Tekton's own events, from the Broker. Their data is ignored.
# If you have a remesh-settings, add this key to it. Applied over yours, this one would drop your scope and window.
apiVersion: v1
kind: ConfigMap
metadata:
  name: remesh-settings
  namespace: remesh-system
data:
  REMESH_EVENT_TYPES: >-
    dev.cdevents.service.upgraded.*=mesh-upgraded,
    dev.tekton.event.pipelinerun.successful.v1=mesh-upgraded
---
# These events come for every service and every pipeline, so the subject picks the mesh's.
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: remesh-cdevents
  namespace: remesh-system
spec:
  broker: remesh
  filters:
    - any:
        - all:
            - prefix: {type: dev.cdevents.service.upgraded.}
            - exact: {subject: service-mesh}
        - all:
            - exact: {type: dev.tekton.event.pipelinerun.successful.v1}
            - prefix: {subject: upgrade-mesh-}
  subscriber:
    ref: {apiVersion: sinks.knative.dev/v1alpha1, kind: JobSink, name: remesh}
