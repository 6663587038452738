apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: istio-system
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      istio-injection: enabled
    name: shop
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    labels:
      istio.io/rev: default
    name: istio-sidecar-injector
  webhooks:
  - name: namespace.sidecar-injector.istio.io
    namespaceSelector:
      matchLabels:
        istio-injection: enabled
- apiVersion: v1
  data:
    config: |-
      # A line in a block is no item, whatever it looks like.
      policy: enabled
      defaultTemplates:
      - sidecar
    values: |-
      {"global": {"tag": "1.30.1"}}
  kind: ConfigMap
  metadata:
    labels:
      istio.io/rev: default
    name: istio-sidecar-injector
    namespace: istio-system
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    generation: 1
    labels:
      app: istiod
    name: istiod
    namespace: istio-system
    uid: 6f0c1a52-0000-4000-8000-000000000001
  spec:
    replicas: 1
  status:
    availableReplicas: 1
    observedGeneration: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      description: "Café – \"quoted\", with a bracket ] and a backslash \\"
      remesh.dev/wave: "2"
    generation: 1
    name: web
    namespace: shop
    uid: 6f0c1a52-0000-4000-8000-000000000002
  spec:
    replicas: 1
    template:
      spec:
        containers:
        - image: registry.example/web:latest
          imagePullPolicy: Always
          name: app
  status:
    availableReplicas: 1
    observedGeneration: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-7d4b9
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: Deployment
      name: web
      uid: 6f0c1a52-0000-4000-8000-000000000002
    uid: 6f0c1a52-0000-4000-8000-000000000003
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sidecar.istio.io/status: '{"revision":"default"}'
    creationTimestamp: "2026-01-05T09:00:00Z"
    labels:
      app: web
    name: web-7d4b9-x2x7q
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: web-7d4b9
      uid: 6f0c1a52-0000-4000-8000-000000000003
    uid: 6f0c1a52-0000-4000-8000-000000000004
  spec:
    containers:
    - image: registry.example/istio/proxyv2:1.29.0
      name: istio-proxy
  status:
    conditions:
    - status: "True"
      type: Ready
    phase: Running
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      remesh.dev/allow: downtime
    generation: 1
    name: db
    namespace: shop
    uid: 6f0c1a52-0000-4000-8000-000000000005
  spec:
    replicas: 1
  status:
    availableReplicas: 1
    observedGeneration: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: db
    namespace: shop
  spec:
    selector:
      matchLabels:
        app: db
  status:
    disruptionsAllowed: 0
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-01-05T09:00:00Z"
    labels:
      app: db
    name: db-0
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: StatefulSet
      name: db
      uid: 6f0c1a52-0000-4000-8000-000000000005
    uid: 6f0c1a52-0000-4000-8000-000000000006
  spec:
    containers:
    - image: registry.example/db:16
      name: app
  status:
    conditions:
    - status: "True"
      type: Ready
    phase: Running
kind: List
metadata:
  resourceVersion: ""
