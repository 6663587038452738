# Put this in the templates of the chart that wraps your mesh, whose appVersion is the mesh's version.
# Helm waits five minutes for a hook: raise --timeout, or send to a Knative Broker, which answers at once.
apiVersion: batch/v1
kind: Job
metadata:
  name: "{{ .Release.Name }}-remesh"
  namespace: remesh-system
  annotations:
    helm.sh/hook: post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        sidecar.istio.io/inject: "false"
      annotations:
        linkerd.io/inject: disabled
    spec:
      # remesh's chart creates this account in mode deployment, and accepts its tokens.
      serviceAccountName: remesh-sender
      restartPolicy: Never
      enableServiceLinks: false
      containers:
        - name: remesh
          image: remesh:dev
          args: [send, mesh-upgraded, --to, "http://remesh.remesh-system.svc", --version, "{{ .Chart.AppVersion }}"]
          env:
            - {name: REMESH_TOKEN_FILE, value: /var/run/remesh/token}
          volumeMounts:
            - {name: token, mountPath: /var/run/remesh, readOnly: true}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 200m, memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: {audience: remesh, path: token}
