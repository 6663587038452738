# It has no SinkBinding: a Broker asks for a reply, and takes the summary from there.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: remesh
  namespace: remesh-system
  labels:
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/name: remesh
        app.kubernetes.io/component: serve
        sidecar.istio.io/inject: "false"
      annotations:
        linkerd.io/inject: disabled
        autoscaling.knative.dev/min-scale: "0"
        autoscaling.knative.dev/max-scale: "1"
    spec:
      serviceAccountName: remesh
      enableServiceLinks: false
      # The most that Knative allows by default. The answer only starts when the pass ends.
      timeoutSeconds: 600
      responseStartTimeoutSeconds: 600
      containers:
        - name: remesh
          image: remesh:dev
          args: [serve]
          env:
            - {name: REMESH_PASS_TIMEOUT, value: 8m}
            # Triggers send no static token; the NetworkPolicy limits who connects.
            - {name: REMESH_AUTH, value: none}
          envFrom:
            - configMapRef: {name: remesh-settings, optional: true}
          readinessProbe:
            httpGet: {path: /readyz}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: "1", memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
