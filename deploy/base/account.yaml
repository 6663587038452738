apiVersion: v1
kind: ServiceAccount
metadata:
  name: remesh
  namespace: remesh-system
