apiVersion: v1
kind: ConfigMap
metadata:
  name: remesh-nats
  namespace: remesh-system
data:
  REMESH_NATS_URL: nats://nats.nats.svc.cluster.local:4222
  REMESH_NATS_STREAM: REMESH
  REMESH_NATS_CONSUMER: remesh
---
# KEDA needs the durable consumer to exist before it can measure its lag.
apiVersion: batch/v1
kind: Job
metadata:
  name: remesh-setup-nats
  namespace: remesh-system
spec:
  backoffLimit: 6
  ttlSecondsAfterFinished: 300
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
        app.kubernetes.io/component: setup
        sidecar.istio.io/inject: "false"
      annotations:
        linkerd.io/inject: disabled
    spec:
      automountServiceAccountToken: false
      restartPolicy: Never
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      containers:
        - name: remesh
          image: remesh:dev
          args: [setup-nats]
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
