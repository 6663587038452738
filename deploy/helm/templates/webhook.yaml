{{- if .Values.webhook.enabled }}
# An account of its own, which can write nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: remesh-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-webhook
  labels: {{- include "remesh.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, grpcroutes, gateways, gatewayclasses, referencegrants]
    verbs: [list, watch]
  - apiGroups: [application-networking.k8s.aws, multicluster.x-k8s.io]
    resources: [serviceexports]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-webhook
  labels: {{- include "remesh.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-webhook}
subjects:
  - {kind: ServiceAccount, name: remesh-webhook, namespace: {{ .Release.Namespace }} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: remesh-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  # A pod that is created while no replica answers gets no gate.
  replicas: {{ .Values.webhook.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: remesh
      app.kubernetes.io/component: webhook
  template:
    metadata: {{- include "remesh.podMetadata" (dict "root" . "component" "webhook") | nindent 6 }}
    spec:
      serviceAccountName: remesh-webhook
      {{- include "remesh.podSpec" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: webhook}
      containers:
        - name: remesh
          image: {{ include "remesh.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [webhook, "--listen=:8443", --tls-cert-file=/etc/remesh/tls/tls.crt, --tls-key-file=/etc/remesh/tls/tls.key]
          env: {{- include "remesh.settings" . | nindent 12 }}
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
          resources: {{ toJson .Values.resources }}
          securityContext: {{- include "remesh.securityContext" . | nindent 12 }}
      volumes:
        - {name: tls, secret: {secretName: remesh-webhook-tls}}
---
apiVersion: v1
kind: Service
metadata:
  name: remesh-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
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
  namespace: {{ .Release.Namespace }}
  labels: {{- include "remesh.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: remesh
      app.kubernetes.io/component: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: remesh-webhook
  labels: {{- include "remesh.labels" . | nindent 4 }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/remesh-webhook
webhooks:
  - name: readiness-gates.remesh.dev
    clientConfig:
      service: {namespace: {{ .Release.Namespace }}, name: remesh-webhook, path: /mutate}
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
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ .Release.Namespace }}]}
    # A pod without its gate is restarted by a later pass. One that cannot be created is an outage.
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: None
    # A later webhook may add the label that a Service selects.
    reinvocationPolicy: IfNeeded
    admissionReviewVersions: [v1]
{{- end }}
