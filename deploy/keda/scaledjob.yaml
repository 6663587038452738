apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: remesh
  namespace: remesh-system
spec:
  maxReplicaCount: 1
  pollingInterval: 15
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  # Otherwise an edit to this object deletes the Job of a running pass.
  rollout:
    strategy: gradual
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats-headless.nats.svc.cluster.local:8222
        account: $G
        stream: REMESH
        consumer: remesh
        lagThreshold: "1"
  jobTargetRef:
    # The queue does the retrying: an event that was not acknowledged comes again.
    backoffLimit: 0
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
              - configMapRef: {name: remesh-nats}
              # For a REMESH_NATS_URL with credentials in it.
              - secretRef: {name: remesh-nats, optional: true}
            resources:
              requests: {cpu: 100m, memory: 128Mi}
              limits: {cpu: "1", memory: 256Mi}
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
              seccompProfile: {type: RuntimeDefault}
