// Package testbed runs a Kubernetes cluster on loopback, for tests, the demo and benchmarks.
//
// # What is real
//
// etcd, kube-apiserver, kube-controller-manager and kube-scheduler are the released programs. So
// validation, admission, RBAC, quotas, dry runs, watches, evictions, scheduling, garbage collection
// and the rollouts of Deployments, StatefulSets and DaemonSets behave as in any cluster. Priority and
// fairness is off, and so are the controllers for nodes, endpoints and autoscaling.
//
// # What is simulated
//
// Whatever would need containers:
//
//   - The kubelet (package kubelet) reports pods as running, slow, crashing or gone, by rules that a
//     test sets. It probes nothing. Every volume claim gets a volume, which is never attached.
//   - The injectors (packages linkerd and istio) are real admission webhooks with simulated logic.
//     They share no code with the product. Their proxies have the real names, places, images and
//     marks, but only some of the real settings.
//
// # Use
//
// A test package calls [Main] from TestMain, and each test gets a cluster to itself from [New]:
//
//	bed := testbed.New(t)
//	mesh := bed.Linkerd(linkerd.Options{})
//	bed.Namespace("shop", testbed.LinkerdEnabled())
//	bed.Deployment("shop", "web", testbed.Replicas(2))
//	bed.Settle("shop")
//	mesh.Upgrade(linkerd.NewVersion)
//
// Other programs call [Start], whose [Cluster] offers the same with contexts and errors.
package testbed
