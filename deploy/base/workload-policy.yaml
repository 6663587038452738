# RBAC can only allow a patch or forbid it. This policy allows the restart stamp and the attempt record, and
# compares every other field, also those that a later Kubernetes adds.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: remesh-restart-only
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [deployments, statefulsets, daemonsets, replicasets]
      - apiGroups: [argoproj.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [rollouts]
  matchConditions:
    - name: by-remesh
      expression: request.userInfo.username == 'system:serviceaccount:remesh-system:remesh'
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    # Each row is one level of the object: new, old, and the keys that may differ or have a row of their own.
    # The API server itself advances generation, managedFields and the DaemonSet annotation.
    - name: levels
      expression: |-
        [
          [variables.new.metadata, variables.old.metadata, dyn(['annotations', 'generation', 'managedFields'])],
          [variables.new.metadata.?annotations.orValue({}), variables.old.metadata.?annotations.orValue({}),
            dyn(['remesh.dev/attempt', 'deprecated.daemonset.template.generation'])],
          [variables.new.spec, variables.old.spec, dyn(['template', 'restartAt'])],
          [variables.new.spec.?template.orValue({}), variables.old.spec.?template.orValue({}), dyn(['metadata'])],
          [variables.new.spec.?template.?metadata.orValue({}), variables.old.spec.?template.?metadata.orValue({}), dyn(['annotations'])],
          [variables.new.spec.?template.?metadata.?annotations.orValue({}), variables.old.spec.?template.?metadata.?annotations.orValue({}),
            dyn(['kubectl.kubernetes.io/restartedAt'])]
        ]
  validations:
    - expression: |-
        variables.levels.all(level,
          level[0].all(key, key in level[2] || key in level[1] && level[0][key] == level[1][key]) &&
          level[1].all(key, key in level[2] || key in level[0]))
      reason: Forbidden
      message: remesh may change nothing in a workload but the restart stamp and the annotation remesh.dev/attempt
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: remesh-restart-only
spec:
  policyName: remesh-restart-only
  validationActions: [Deny]
