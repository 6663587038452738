apiVersion: batch/v1
kind: CronJob
metadata:
  name: remesh
  namespace: remesh-system
spec:
  schedule: "*/10 * * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  jobTemplate:
    spec:
      backoffLimit: 2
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
