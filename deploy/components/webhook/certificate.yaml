# The serving certificate has a CA of its own, so that a renewal leaves the API server's caBundle valid
# while the new files make their way to the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: remesh-webhook-self-signed
  namespace: remesh-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: remesh-webhook-ca
  namespace: remesh-system
spec:
  isCA: true
  commonName: remesh-webhook-ca
  secretName: remesh-webhook-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: remesh-webhook-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: remesh-webhook-ca
  namespace: remesh-system
spec:
  ca: {secretName: remesh-webhook-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: remesh-webhook
  namespace: remesh-system
spec:
  dnsNames: [remesh-webhook.remesh-system.svc]
  secretName: remesh-webhook-tls
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: remesh-webhook-ca}
