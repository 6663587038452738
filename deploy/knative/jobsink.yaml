apiVersion: sinks.knative.dev/v1alpha1
kind: JobSink
metadata:
  name: remesh
  namespace: remesh-system
spec:
  job:
    metadata:
      labels:
        app.kubernetes.io/name: remesh
        app.kubernetes.io/component: pass
        bindings.knative.dev/include: "true"
    spec:
      backoffLimit: 6
      # Also how long the JobSink drops duplicates of the event.
      ttlSecondsAfterFinished: 3600
      podFailurePolicy:
        rules:
          # A drained node is no failure of the pass.
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget, status: "True"}]
          # Bad settings or a bad event would only fail again.
          - action: FailJob
            onExitCodes: {containerName: remesh, operator: In, values: [2]}
      template:
        metadata:
          labels:
            app.kubernetes.io/name: remesh
            app.kubernetes.io/component: pass
            sidecar.istio.io/inject: "false"
          annotations:
            linkerd.io/inject: disabled
        spec:
          serviceAccountName: remesh
          restartPolicy: Never
          enableServiceLinks: false
          terminationGracePeriodSeconds: 60
          containers:
            - name: remesh
              image: remesh:dev
              args: [run, --output, json]
              envFrom:
                - configMapRef: {name: remesh-settings, optional: true}
              resources:
                requests: {cpu: 100m, memory: 128Mi}
                limits: {cpu: "1", memory: 256Mi}
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
---
# Gives each of those Jobs a K_SINK, so that its summary reaches the Broker.
apiVersion: sources.knative.dev/v1
kind: SinkBinding
metadata:
  name: remesh
  namespace: remesh-system
spec:
  subject:
    apiVersion: batch/v1
    kind: Job
    selector:
      matchLabels:
        app.kubernetes.io/name: remesh
        app.kubernetes.io/component: pass
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: remesh}
