# A Task for the end of the Pipeline that upgrades the mesh. The Secret remesh-token holds the bearer token.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: remesh
spec:
  params:
    - {name: mesh, type: string}
    - {name: version, type: string}
  steps:
    - name: send
      image: remesh:dev
      command: [/remesh]
      args: [send, mesh-upgraded, --to, "http://remesh.remesh-system.svc", --mesh, $(params.mesh), --version, $(params.version), --strict]
      env:
        - name: REMESH_TOKEN
          valueFrom:
            secretKeyRef: {name: remesh-token, key: token}
