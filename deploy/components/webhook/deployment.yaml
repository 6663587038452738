apiVersion: apps/v1
kind: Deployment
metadata:
  name: remesh-webhook
  namespace: remesh-system
spec:
  # A pod that is created while no replica answers gets no gate.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: remesh
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: remesh
        app.kubernetes.io/component: webhook
        sidecar.istio.io/inject: "false"
      annotations:
        linkerd.io/inject: disabled
    spec:
      serviceAccountName: remesh-webhook
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: webhook}
      containers:
        - name: remesh
          image: remesh:dev
          args: [webhook, "--listen=:8443", --tls-cert-file=/etc/remesh/tls/tls.crt, --tls-key-file=/etc/remesh/tls/tls.key]
          envFrom:
            - configMapRef: {name: remesh-settings, optional: true}
          ports:
            - {name: reviews, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /readyz, port: reviews, scheme: HTTPS}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: reviews, scheme: HTTPS}
            failureThreshold: 6
          # It keeps answering until it has left the Service.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          volumeMounts:
            - {name: tls, mountPath: /etc/remesh/tls, readOnly: true}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: "1", memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tls, secret: {secretName: remesh-webhook-tls}}
---
apiVersion: v1
kind: Service
metadata:
  name: remesh-webhook
  namespace: remesh-system
spec:
  selector:
    app.kubernetes.io/name: remesh
    app.kubernetes.io/component: webhook
  ports:
    - {name: https, port: 443, targetPort: reviews}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: remesh-webhook
  namespace: remesh-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: remesh
      app.kubernetes.io/component: webhook
