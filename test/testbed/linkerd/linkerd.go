// Package linkerd simulates a Linkerd control plane: its objects, its proxy injector, and which
// issuer its identity service signs with.
package linkerd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// Two versions, for tests that do not care which. OldVersion is installed by default.
const (
	OldVersion = "edge-26.8.2"
	NewVersion = "edge-26.8.3"
)

// ProxyContainer is the name of the sidecar.
const ProxyContainer = "linkerd-proxy"

// Options describes an installation. The zero value is a default one.
type Options struct {
	// Namespace is "linkerd" by default.
	Namespace string
	// Version is OldVersion by default.
	Version string
	// Issuer is a new one under a new root by default.
	Issuer *pki.Cert
	// Bundle is the issuer's root by default.
	Bundle string
	// HA makes the webhook fail closed.
	HA bool
	// CertManager leaves the bundle and the issuer out of linkerd-config, as an external CA does.
	CertManager bool
	// Values edits the chart's values.
	Values func(*Values)
}

// Mesh is an installed Linkerd. Its controls return once they have taken effect, and are meant to be
// called one at a time.
type Mesh struct {
	// Namespace holds the control plane.
	Namespace string

	client   kubernetes.Interface
	webhook  *admission.Server
	values   Values
	bundle   string
	restarts int

	mu       sync.Mutex
	mounted  mounted
	frozen   bool
	identity identity
}

// New starts the injector, and leaves the cluster alone until Install.
func New(client kubernetes.Interface, options Options) (m *Mesh, err error) {
	options.Version = cmp.Or(options.Version, OldVersion)
	if options.Issuer == nil {
		options.Issuer = pki.NewRoot().NewIssuer()
	}
	// Helm trims the bundle on its way into the ConfigMap.
	bundle := cmp.Or(options.Bundle, strings.TrimSpace(options.Issuer.Root().PEM()))
	options.Bundle = withNewline(bundle)
	m = &Mesh{Namespace: cmp.Or(options.Namespace, "linkerd"), client: client, values: defaultValues(options), bundle: bundle}
	m.identity = identity{offered: options.Issuer, started: map[types.UID]bool{}}
	m.webhook, err = admission.Serve(m.admit)
	return m, err
}

// Install writes the control plane and waits until it is rolled out.
func (m *Mesh) Install(ctx context.Context) error {
	err := kube.PutNamespace(ctx, m.client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name:        m.Namespace,
		Labels:      map[string]string{"linkerd.io/is-control-plane": "true", webhooksLabel: "disabled", controlPlaneLabel: m.Namespace},
		Annotations: map[string]string{injectAnnotation: "disabled"},
	}})
	if err != nil {
		return err
	}
	for _, component := range components {
		if err := kube.EnsureServiceAccount(ctx, m.client, m.Namespace, "linkerd-"+component); err != nil {
			return err
		}
	}
	return inOrder(ctx, m.putBundle, m.putIssuer, m.putConfig, m.putWebhook, m.rollOut)
}

// Close stops the injector, and leaves its objects in the cluster.
func (m *Mesh) Close() { m.webhook.Close() }

// Upgrade moves the control plane, and with it new proxies, to a version.
func (m *Mesh) Upgrade(ctx context.Context, version string) error {
	m.values.LinkerdVersion = version
	return inOrder(ctx, m.putConfig, m.rollOut)
}

// SetValues edits linkerd-config, and the webhook's failure policy with it. It restarts nothing.
func (m *Mesh) SetValues(ctx context.Context, edit func(*Values)) error {
	edit(&m.values)
	return inOrder(ctx, m.putConfig, m.putWebhook)
}

// SetBundle writes the trust anchors, byte for byte. New proxies get them; the control plane keeps
// its old ones until it is restarted. The write has a second to itself, so that timestamps tell the
// pods before it from those after.
func (m *Mesh) SetBundle(ctx context.Context, bundle string) error {
	m.bundle = bundle
	if !m.values.Identity.ExternalCA {
		m.values.IdentityTrustAnchorsPEM = withNewline(bundle)
	}
	return inOrder(ctx, kube.NextSecond, m.putBundle, m.putConfig, kube.NextSecond)
}

// SetIssuer writes the issuer. Identity adopts it at once if it chains to the anchors that identity
// started with, and otherwise keeps signing with the old one.
func (m *Mesh) SetIssuer(ctx context.Context, issuer *pki.Cert) error {
	m.offer(issuer)
	if !m.values.Identity.ExternalCA {
		m.values.Identity.Issuer.TLS.CrtPEM = issuer.PEM()
	}
	return inOrder(ctx, m.putIssuer, m.putConfig)
}

// RestartControlPlane replaces the control plane's pods, which makes them load the current anchors.
func (m *Mesh) RestartControlPlane(ctx context.Context) error {
	m.restarts++
	return m.rollOut(ctx)
}

// Down makes the injector unreachable. Its Deployment goes on looking healthy.
func (m *Mesh) Down() { m.webhook.SetDown(func(string) bool { return true }) }

// Up undoes Down.
func (m *Mesh) Up() { m.webhook.SetDown(nil) }

// InjectDryRunsOnly makes real pods pass untouched while dry runs are still injected.
func (m *Mesh) InjectDryRunsOnly(on bool) { m.webhook.InjectDryRunsOnly(on) }

// OnAdmission calls hook at the start of each admission request; nil removes it.
func (m *Mesh) OnAdmission(hook func(admission.Request)) { m.webhook.OnAdmission(hook) }

func (m *Mesh) rollOut(ctx context.Context) error {
	for _, component := range components {
		deployment, err := m.deployment(component)
		if err != nil {
			return err
		}
		if err := kube.Put(ctx, m.client.AppsV1().Deployments(m.Namespace), deployment); err != nil {
			return err
		}
	}
	if err := kube.SettleSelected(ctx, m.client, m.Namespace, componentLabel); err != nil {
		return fmt.Errorf("roll out Linkerd: %w", err)
	}
	return nil
}

func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func withNewline(text string) string { return strings.TrimRight(text, "\n") + "\n" }
