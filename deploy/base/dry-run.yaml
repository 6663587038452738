# The right to create pods is the right to run anything as anyone, so it ships in one file with the policy
# that allows only dry runs. To do without, leave out this whole file and set REMESH_PREFLIGHT=off.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: remesh-dry-run-only
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [pods]
  matchConditions:
    - name: by-remesh
      expression: request.userInfo.username == 'system:serviceaccount:remesh-system:remesh'
  validations:
    - expression: has(request.dryRun) && request.dryRun
      reason: Forbidden
      message: remesh may create pods only as dry runs
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: remesh-dry-run-only
spec:
  policyName: remesh-dry-run-only
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: remesh-dry-run
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: remesh-dry-run
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: remesh-dry-run}
subjects:
  - {kind: ServiceAccount, name: remesh, namespace: remesh-system}
