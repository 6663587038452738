apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: remesh-webhook
  annotations:
    cert-manager.io/inject-ca-from: remesh-system/remesh-webhook
webhooks:
  - name: readiness-gates.remesh.dev
    clientConfig:
      service: {namespace: remesh-system, name: remesh-webhook, path: /mutate}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
        scope: Namespaced
    namespaceSelector:
      matchLabels:
        remesh.dev/readiness-gates: enabled
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, remesh-system]}
    # A pod without its gate is restarted by a later pass. One that cannot be created is an outage.
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: None
    # A later webhook may add the label that a Service selects.
    reinvocationPolicy: IfNeeded
    admissionReviewVersions: [v1]
