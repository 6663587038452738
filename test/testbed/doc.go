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
//   - The proxies (package proxies) carry no traffic. On request they listen on their pods' loopback
//     addresses, with real TLS and HTTP, directly and through the API server's port-forward. Wrong
//     trust does not make them unready, and leaves are renewed only when a test says so.
//   - The Argo Rollouts controller (package argo) keeps ReplicaSets and status, and restarts pods.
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
// Clusters are emptied and lent again by a [Pool]. Under cmd/share, as in make test, all packages borrow
// from one pool; otherwise each has its own. Under go test -short, a test that asks for a cluster is skipped.
//
// Other programs call [Start], whose [Cluster] offers the same with contexts and errors.
package testbed
