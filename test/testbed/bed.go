package testbed

import (
	"context"
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
)

// Bed is a Cluster in the hands of a test. Its methods take no context and fail the test on an
// error, so they belong on the test's goroutine; elsewhere, use those of its Cluster.
type Bed struct {
	*Cluster
	t testing.TB
}

// For returns the same cluster, reporting to a subtest.
func (b *Bed) For(t testing.TB) *Bed { return &Bed{Cluster: b.Cluster, t: t} }

// Must fails the test on an error.
func (b *Bed) Must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Eventually waits for a condition, and fails the test with "wait for <what>" if it never holds.
func (b *Bed) Eventually(what string, condition func() bool) {
	b.t.Helper()
	b.Must(kube.Until(b.t.Context(), what, func(context.Context) error {
		if !condition() {
			return errors.New("it never held")
		}
		return nil
	}))
}

// NextSecond returns once the clock's second has changed, so that Kubernetes timestamps can tell
// what follows from what came before.
func (b *Bed) NextSecond() { b.t.Helper(); b.Must(kube.NextSecond(b.t.Context())) }

// Create creates typed objects.
func (b *Bed) Create(objects ...runtime.Object) {
	b.t.Helper()
	b.Must(b.Cluster.Create(b.t.Context(), objects...))
}

// Apply applies a YAML manifest of one or more documents.
func (b *Bed) Apply(manifest string) { b.t.Helper(); b.Must(b.Cluster.Apply(b.t.Context(), manifest)) }

// InstallCRDs applies files of custom resource definitions, and waits until they are Established.
func (b *Bed) InstallCRDs(paths ...string) {
	b.t.Helper()
	b.Must(b.Cluster.InstallCRDs(b.t.Context(), paths...))
}

// SyncAdmission waits for webhooks and policies that were changed by other means than Apply and Create.
func (b *Bed) SyncAdmission() { b.t.Helper(); b.Must(b.Cluster.SyncAdmission(b.t.Context())) }

// Settle waits until the workloads in the namespaces, by default all, are rolled out.
func (b *Bed) Settle(namespaces ...string) {
	b.t.Helper()
	b.Must(b.Cluster.Settle(b.t.Context(), namespaces...))
}

// Pods returns the pods of the workloads with that name, terminating ones too, sorted by name.
func (b *Bed) Pods(namespace, workload string) []*corev1.Pod {
	b.t.Helper()
	pods, err := b.Cluster.Pods(b.t.Context(), namespace, workload)
	b.Must(err)
	return pods
}

// ProxyTags returns the distinct proxy tags among a workload's pods, sorted; "" is no proxy.
func (b *Bed) ProxyTags(namespace, workload string) []string {
	b.t.Helper()
	var tags []string
	for _, pod := range b.Pods(namespace, workload) {
		tags = append(tags, ProxyTag(pod))
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// KubeconfigFor returns the path of a kubeconfig for a service account, which it creates if need be.
func (b *Bed) KubeconfigFor(namespace, account string) string {
	b.t.Helper()
	path, err := b.Cluster.KubeconfigFor(b.t.Context(), namespace, account)
	b.Must(err)
	return path
}

// RestartAPIServer kills the API server and starts it again on the same port.
func (b *Bed) RestartAPIServer() { b.t.Helper(); b.Must(b.Cluster.RestartAPIServer(b.t.Context())) }

// Audit returns the requests whose user agent starts with "remesh", since the test began or
// ResetAudit was called.
func (b *Bed) Audit() []AuditEntry {
	b.t.Helper()
	entries, err := b.Cluster.Audit(b.t.Context())
	b.Must(err)
	return entries
}

// Writes returns the entries of Audit that stored something, in those resources or in any.
func (b *Bed) Writes(resources ...string) []AuditEntry {
	b.t.Helper()
	return slices.DeleteFunc(b.Audit(), func(entry AuditEntry) bool {
		return !entry.Stored() || len(resources) > 0 && !slices.Contains(resources, entry.Resource)
	})
}

// SetRule gives present and future pods that match a behavior.
func (b *Bed) SetRule(name string, match Filter, behavior Behavior) {
	b.t.Helper()
	b.Must(b.Kubelet.SetRule(b.t.Context(), name, match, behavior))
}

// ClearRule drops a rule.
func (b *Bed) ClearRule(name string) { b.t.Helper(); b.Must(b.Kubelet.ClearRule(b.t.Context(), name)) }

// SetGate sets the condition behind one of a pod's readiness gates.
func (b *Bed) SetGate(pod *corev1.Pod, gate corev1.PodConditionType, open bool) {
	b.t.Helper()
	b.Must(b.Kubelet.SetGate(b.t.Context(), pod, gate, open))
}

// AddNode adds a node with that kubelet version, until the test ends.
func (b *Bed) AddNode(name, version string) {
	b.t.Helper()
	b.Must(b.Kubelet.AddNode(b.t.Context(), name, version))
}

// PodEvents returns what has happened to pods since the test began or ClearPodEvents was called.
func (b *Bed) PodEvents() kubelet.Events {
	b.t.Helper()
	events, err := b.Kubelet.Events(b.t.Context())
	b.Must(err)
	return events
}

// ClearPodEvents forgets what has happened to pods so far.
func (b *Bed) ClearPodEvents() { b.t.Helper(); b.Must(b.Kubelet.ClearEvents(b.t.Context())) }
