# Install one release in a cluster: two would not share a lock.

# How passes are started: cronjob, deployment, knative, knative-service or keda.
mode: cronjob

# No image is published; docs/guides/deployment.md shows how to build one.
image:
  repository: remesh
  # Empty means the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# REMESH_* settings without their prefix, such as {NAMESPACES: [shop, "team-*"], CONCURRENCY: 5}.
# TRUST_BUNDLE, ISSUER_SECRET and PROBE bring the rights that they need; PREFLIGHT: "off" drops the right to create pods.
settings: {}

# Lets PROBE=auto fall back to a port-forward where pod IPs are out of reach.
portForward: false

# The timer of the modes cronjob, knative and knative-service, in UTC.
schedule: "*/10 * * * *"

serve:
  # Service accounts that may send events, as namespace/name. Mode deployment adds its own remesh-sender.
  # In mode knative-service these are the Triggers' accounts, and need knative.oidc.
  allowedSubjects: []
  # Mode deployment: a Secret whose key "token" is accepted as a bearer token.
  tokenSecret: ""
  # Mode deployment: a kubernetes.io/tls Secret to serve HTTPS with.
  tlsSecret: ""

knative:
  # Where the meshes' control planes keep their ConfigMaps.
  meshNamespaces: [linkerd, istio-system]
  # Whether Knative's feature authentication-oidc is on. Only this namespace and the senders may then post events.
  oidc: false
  # Further OIDC subjects, such as system:serviceaccount:ci:deployer.
  senders: []
  # Mode knative-service: the request's timeout. A pass ends two minutes before it.
  timeoutSeconds: 600
  # Mode knative-service: the namespaces that the NetworkPolicy admits.
  ingressNamespaces: [knative-serving, knative-eventing, kourier-system, istio-system, contour-internal]

nats:
  url: nats://nats.nats.svc.cluster.local:4222
  # A Secret whose key "url" replaces the above, for a URL with credentials in it.
  urlSecret: ""
  monitoringEndpoint: nats-headless.nats.svc.cluster.local:8222
  account: $G
  stream: REMESH
  consumer: remesh
  # Create the stream and the consumer unless they exist.
  setup: true

# The readiness-gate webhook, in any mode. It needs cert-manager, and acts only in namespaces
# labelled remesh.dev/readiness-gates=enabled. A gate that no controller sets keeps a pod unready for ever.
webhook:
  enabled: false
  replicas: 2

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: "1", memory: 256Mi}
nodeSelector: {}
tolerations: []
