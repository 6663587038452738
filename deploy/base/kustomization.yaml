# What every mode shares: the namespace, the account, its rights, and the policies that narrow them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - account.yaml
  - workload-policy.yaml
  - rights.yaml
  - state-rights.yaml
  - dry-run.yaml
labels:
  - pairs:
      app.kubernetes.io/name: remesh
