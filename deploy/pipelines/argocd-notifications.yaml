# Merge these keys into Argo CD's ConfigMap, put the token under remesh-token in argocd-notifications-secret,
# and annotate the mesh's Application with notifications.argoproj.io/subscribe.on-mesh-synced.remesh: "".
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-notifications-cm
  namespace: argocd
data:
  service.webhook.remesh: |
    url: http://remesh.remesh-system.svc
    headers:
      - {name: Content-Type, value: application/cloudevents+json}
      - {name: Authorization, value: Bearer $remesh-token}
  template.remesh: |
    webhook:
      remesh:
        method: POST
        body: |
          {
            "specversion": "1.0",
            "type": "dev.remesh.mesh-upgraded",
            "source": "argocd/{{.app.metadata.name}}",
            "id": "{{.app.status.operationState.startedAt}}"
          }
  trigger.on-mesh-synced: |
    - when: app.status.operationState != nil and app.status.operationState.phase == 'Succeeded' and app.status.health.status == 'Healthy'
      oncePer: app.status.operationState.startedAt
      send: [remesh]
