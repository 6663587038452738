# Without a "to" this guards the Broker and the JobSink alike. Add your pipelines' accounts to "from".
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: remesh
  namespace: remesh-system
spec:
  from:
    - sub: system:serviceaccount:remesh-system:*
