package testbed

import "github.com/remesh-dev/remesh/test/testbed/argo"

// Argo is an argo.Controller whose controls fail the test on an error.
type Argo struct {
	*argo.Controller
	bed *Bed
}

// Argo installs the Rollout CRD from a file, and starts a simulated controller for it.
func (b *Bed) Argo(crdPath string) *Argo {
	b.t.Helper()
	controller, err := b.InstallArgo(b.t.Context(), crdPath)
	b.Must(err)
	return &Argo{controller, b}
}

// Rollout creates a Rollout from a Deployment's options, and waits until it is Healthy.
func (a *Argo) Rollout(namespace, name string, options ...Option) {
	a.bed.t.Helper()
	a.bed.Must(a.Create(a.bed.t.Context(), Deployment(namespace, name, options...), false))
}

// RolloutByReference is Rollout with the template in an idle Deployment of the same name.
func (a *Argo) RolloutByReference(namespace, name string, options ...Option) {
	a.bed.t.Helper()
	a.bed.Must(a.Create(a.bed.t.Context(), Deployment(namespace, name, options...), true))
}

// Get reads a Rollout.
func (a *Argo) Get(namespace, name string) *argo.Rollout {
	a.bed.t.Helper()
	rollout, err := a.Controller.Get(a.bed.t.Context(), namespace, name)
	a.bed.Must(err)
	return rollout
}

// Await waits until a Rollout's latest spec has led to a phase.
func (a *Argo) Await(namespace, name string, phase argo.Phase) {
	a.bed.t.Helper()
	a.bed.Must(a.Controller.Await(a.bed.t.Context(), namespace, name, phase))
}

// BeginPromotion changes a Rollout's template, and returns with it paused beside one canary pod.
func (a *Argo) BeginPromotion(namespace, name string) {
	a.bed.t.Helper()
	a.bed.Must(a.Controller.BeginPromotion(a.bed.t.Context(), namespace, name))
}

// Promote finishes a promotion.
func (a *Argo) Promote(namespace, name string) {
	a.bed.t.Helper()
	a.bed.Must(a.Controller.Promote(a.bed.t.Context(), namespace, name))
}
