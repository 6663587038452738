apiVersion: v1
kind: Namespace
metadata:
  name: remesh-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
    # remesh must run while a mesh is broken, and a classic sidecar keeps a Job from completing.
    istio-injection: disabled
    istio.io/dataplane-mode: none
    config.linkerd.io/admission-webhooks: disabled
  annotations:
    linkerd.io/inject: disabled
