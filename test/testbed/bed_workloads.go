package testbed

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Namespace creates a namespace that takes pods at once.
func (b *Bed) Namespace(name string, options ...Option) {
	b.t.Helper()
	b.Create(Namespace(name, options...))
}

// EditNamespace applies options to a namespace.
func (b *Bed) EditNamespace(name string, options ...Option) {
	b.t.Helper()
	b.Must(b.Cluster.EditNamespace(b.t.Context(), name, options...))
}

// Deployment creates a Deployment of one replica, without waiting for it.
func (b *Bed) Deployment(namespace, name string, options ...Option) {
	b.t.Helper()
	b.Create(Deployment(namespace, name, options...))
}

// StatefulSet creates a StatefulSet of two replicas, without waiting for it.
func (b *Bed) StatefulSet(namespace, name string, options ...Option) {
	b.t.Helper()
	b.Create(StatefulSet(namespace, name, options...))
}

// DaemonSet creates a DaemonSet, without waiting for it.
func (b *Bed) DaemonSet(namespace, name string, options ...Option) {
	b.t.Helper()
	b.Create(DaemonSet(namespace, name, options...))
}

// ReplicaSet creates a bare ReplicaSet of one replica, without waiting for it.
func (b *Bed) ReplicaSet(namespace, name string, options ...Option) {
	b.t.Helper()
	b.Create(ReplicaSet(namespace, name, options...))
}

// Job creates a Job, without waiting for it.
func (b *Bed) Job(namespace, name string, options ...Option) {
	b.t.Helper()
	b.Create(Job(namespace, name, options...))
}

// Pod creates a bare pod, without waiting for it.
func (b *Bed) Pod(namespace, name string, options ...Option) {
	b.t.Helper()
	b.Create(Pod(namespace, name, options...))
}

// EditDeployment applies options to a Deployment.
func (b *Bed) EditDeployment(namespace, name string, options ...Option) {
	b.t.Helper()
	b.Must(kube.Update(b.t.Context(), b.Client.AppsV1().Deployments(namespace), name, func(o *appsv1.Deployment) { build(o, options) }))
}

// EditDaemonSet applies options to a DaemonSet.
func (b *Bed) EditDaemonSet(namespace, name string, options ...Option) {
	b.t.Helper()
	b.Must(kube.Update(b.t.Context(), b.Client.AppsV1().DaemonSets(namespace), name, func(o *appsv1.DaemonSet) { build(o, options) }))
}
