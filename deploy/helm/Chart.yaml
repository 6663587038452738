apiVersion: v2
name: remesh
description: Restarts the Linkerd and Istio workloads whose sidecars are stale
type: application
version: 0.1.0
appVersion: dev
# ValidatingAdmissionPolicy, without which the account's rights would be too wide.
kubeVersion: ">=1.30.0-0"
home: https://github.com/remesh-dev/remesh
