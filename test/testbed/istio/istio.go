// Package istio simulates an Istio control plane: the objects of its revisions and tags, its sidecar
// injector, and the distribution of its roots.
package istio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// Two versions, for tests that do not care which. OldVersion is installed by default.
const (
	OldVersion = "1.29.5"
	NewVersion = "1.29.6"
)

const (
	// DefaultRevision is the revision without a name of its own.
	DefaultRevision = "default"
	// ProxyContainer is the name of the sidecar.
	ProxyContainer = "istio-proxy"
)

// Options describes an installation and its first revision. The zero value is a default one.
type Options struct {
	// Namespace is "istio-system" by default.
	Namespace string
	// Revision is DefaultRevision by default.
	Revision string
	// Version is OldVersion by default.
	Version string
	// FailOpen admits pods without a proxy while the injector is down.
	FailOpen bool
	// Root is a new one by default.
	Root *pki.Cert
	// Values edits the chart's values of every revision as it is added.
	Values func(*Values)
}

// Mesh is an installed Istio. Its controls return once they have taken effect, and are meant to be
// called one at a time.
type Mesh struct {
	// Namespace holds the control plane.
	Namespace string
	// Root is the root that the mesh was installed with.
	Root *pki.Cert

	client    kubernetes.Interface
	dynamic   dynamic.Interface
	options   Options
	webhook   *admission.Server
	revisions map[string]*config
	roots     rootPublisher

	mu     sync.Mutex
	loaded map[string]config
	frozen bool
}

// Install writes the control plane with its first revision, and waits until that is rolled out.
func Install(ctx context.Context, client kubernetes.Interface, dynamic dynamic.Interface, options Options) (m *Mesh, err error) {
	m = &Mesh{
		Namespace: cmp.Or(options.Namespace, "istio-system"), Root: options.Root,
		client: client, dynamic: dynamic, options: options,
		revisions: map[string]*config{}, loaded: map[string]config{},
	}
	if m.Root == nil {
		m.Root = pki.NewRoot(pki.Subject("cluster.local"))
	}
	if err := kube.PutNamespace(ctx, client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: m.Namespace}}); err != nil {
		return nil, err
	}
	m.webhook, err = admission.Serve(m.admit)
	if err != nil {
		return nil, err
	}
	m.roots.start(context.WithoutCancel(ctx), client, m.Root.PEM())
	err = errors.Join(
		m.roots.publishAll(ctx),
		m.AddRevision(ctx, cmp.Or(options.Revision, DefaultRevision), cmp.Or(options.Version, OldVersion)),
	)
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close stops the injector, and leaves its objects in the cluster.
func (m *Mesh) Close() {
	m.webhook.Close()
	m.roots.stop()
}

// AddRevision installs another istiod, whose proxies have that version as their image tag.
func (m *Mesh) AddRevision(ctx context.Context, revision, version string) error {
	c := defaultConfig(m.Namespace, revision, version)
	if m.options.Values != nil {
		m.options.Values(&c.values)
	}
	m.revisions[revision] = &c
	if err := m.Upgrade(ctx, revision, c.values.Global.Tag); err != nil {
		return err
	}
	return m.putWebhooks(ctx, suffixed(injectorName, revision), revision, "")
}

// RemoveRevision uninstalls an istiod. Tags that point at it stay, and their calls fail.
func (m *Mesh) RemoveRevision(ctx context.Context, revision string) error {
	if m.revisions[revision] == nil {
		return fmt.Errorf("there is no revision %q", revision)
	}
	delete(m.revisions, revision)
	configMaps := m.client.CoreV1().ConfigMaps(m.Namespace)
	err := errors.Join(
		m.deleteWebhooks(ctx, suffixed(injectorName, revision)),
		m.client.AppsV1().Deployments(m.Namespace).Delete(ctx, suffixed("istiod", revision), metav1.DeleteOptions{}),
		configMaps.Delete(ctx, suffixed("istio", revision), metav1.DeleteOptions{}),
		configMaps.Delete(ctx, suffixed(injectorName, revision), metav1.DeleteOptions{}),
	)
	m.mu.Lock()
	delete(m.loaded, revision)
	m.mu.Unlock()
	if err != nil {
		return err
	}
	return m.awaitNoIstiod(ctx, revision)
}

// Upgrade moves a revision to a version in place.
func (m *Mesh) Upgrade(ctx context.Context, revision, version string) error {
	if err := m.SetValues(ctx, revision, func(v *Values) { v.Global.Tag = version }); err != nil {
		return err
	}
	if err := kube.Put(ctx, m.client.AppsV1().Deployments(m.Namespace), m.istiod(revision)); err != nil {
		return err
	}
	return kube.SettleSelected(ctx, m.client, m.Namespace, istiodSelector(revision))
}

// SetValues edits a revision's values. It restarts nothing.
func (m *Mesh) SetValues(ctx context.Context, revision string, edit func(*Values)) error {
	return m.configure(ctx, revision, func(c *config) { edit(&c.values) })
}

// SetMeshConfig edits a revision's mesh configuration.
func (m *Mesh) SetMeshConfig(ctx context.Context, revision string, edit func(*MeshConfig)) error {
	return m.configure(ctx, revision, func(c *config) { edit(&c.mesh) })
}

// SetInjectorConfig edits a revision's injection policy.
func (m *Mesh) SetInjectorConfig(ctx context.Context, revision string, edit func(*InjectorConfig)) error {
	return m.configure(ctx, revision, func(c *config) { edit(&c.injector) })
}

func (m *Mesh) configure(ctx context.Context, revision string, edit func(*config)) error {
	c := m.revisions[revision]
	if c == nil {
		return fmt.Errorf("there is no revision %q", revision)
	}
	edit(c)
	if err := m.putConfigMaps(ctx, revision); err != nil {
		return err
	}
	_, err := m.load(ctx, revision)
	return err
}

// Down makes the injectors of those revisions, or of all, unreachable. Their Deployments go on
// looking healthy.
func (m *Mesh) Down(revisions ...string) {
	m.webhook.SetDown(func(revision string) bool { return len(revisions) == 0 || slices.Contains(revisions, revision) })
}

// Up undoes Down.
func (m *Mesh) Up() { m.webhook.SetDown(nil) }
