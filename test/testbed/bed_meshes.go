package testbed

import (
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// Linkerd is a linkerd.Mesh whose controls fail the test on an error.
type Linkerd struct {
	*linkerd.Mesh
	bed *Bed
}

// Linkerd installs a simulated Linkerd and waits until it injects.
func (b *Bed) Linkerd(options linkerd.Options) *Linkerd {
	b.t.Helper()
	mesh, err := b.InstallLinkerd(b.t.Context(), options)
	b.Must(err)
	return &Linkerd{mesh, b}
}

// Upgrade moves the control plane, and with it new proxies, to a version.
func (m *Linkerd) Upgrade(version string) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.Upgrade(m.bed.t.Context(), version))
}

// SetValues edits linkerd-config, and restarts nothing.
func (m *Linkerd) SetValues(edit func(*linkerd.Values)) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetValues(m.bed.t.Context(), edit))
}

// SetBundle writes the trust anchors, and restarts nothing.
func (m *Linkerd) SetBundle(bundle string) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetBundle(m.bed.t.Context(), bundle))
}

// SetIssuer writes the issuer, and restarts nothing.
func (m *Linkerd) SetIssuer(issuer *pki.Cert) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetIssuer(m.bed.t.Context(), issuer))
}

// RestartControlPlane replaces the control plane's pods, which makes them load the current anchors.
func (m *Linkerd) RestartControlPlane() {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.RestartControlPlane(m.bed.t.Context()))
}

// Freeze keeps the injector on the configuration it has now, until Thaw.
func (m *Linkerd) Freeze() {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.Freeze(m.bed.t.Context()))
}

// Istio is an istio.Mesh whose controls fail the test on an error.
type Istio struct {
	*istio.Mesh
	bed *Bed
}

// Istio installs a simulated Istio and waits until it injects.
func (b *Bed) Istio(options istio.Options) *Istio {
	b.t.Helper()
	mesh, err := b.InstallIstio(b.t.Context(), options)
	b.Must(err)
	return &Istio{mesh, b}
}

// AddRevision installs another istiod.
func (m *Istio) AddRevision(revision, version string) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.AddRevision(m.bed.t.Context(), revision, version))
}

// RemoveRevision uninstalls an istiod.
func (m *Istio) RemoveRevision(revision string) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.RemoveRevision(m.bed.t.Context(), revision))
}

// SetTag points a revision tag at a revision.
func (m *Istio) SetTag(tag, revision string) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetTag(m.bed.t.Context(), tag, revision))
}

// RemoveTag deletes a revision tag.
func (m *Istio) RemoveTag(tag string) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.RemoveTag(m.bed.t.Context(), tag))
}

// Upgrade moves a revision to a version in place.
func (m *Istio) Upgrade(revision, version string) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.Upgrade(m.bed.t.Context(), revision, version))
}

// SetValues edits a revision's values.
func (m *Istio) SetValues(revision string, edit func(*istio.Values)) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetValues(m.bed.t.Context(), revision, edit))
}

// SetMeshConfig edits a revision's mesh configuration.
func (m *Istio) SetMeshConfig(revision string, edit func(*istio.MeshConfig)) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetMeshConfig(m.bed.t.Context(), revision, edit))
}

// SetInjectorConfig edits a revision's injection policy.
func (m *Istio) SetInjectorConfig(revision string, edit func(*istio.InjectorConfig)) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetInjectorConfig(m.bed.t.Context(), revision, edit))
}

// SetProxyConfig writes a ProxyConfig resource.
func (m *Istio) SetProxyConfig(namespace, name string, spec istio.ProxyConfig) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetProxyConfig(m.bed.t.Context(), namespace, name, spec))
}

// SetRoots publishes a PEM bundle as the mesh's roots.
func (m *Istio) SetRoots(bundle string) {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.SetRoots(m.bed.t.Context(), bundle))
}

// InstallZtunnel adds ambient mode's node proxy.
func (m *Istio) InstallZtunnel() {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.InstallZtunnel(m.bed.t.Context()))
}

// Freeze keeps the injectors on the ConfigMaps they have now, until Thaw.
func (m *Istio) Freeze() {
	m.bed.t.Helper()
	m.bed.Must(m.Mesh.Freeze(m.bed.t.Context()))
}
