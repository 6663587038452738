package testbed

import (
	"context"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/test/testbed/argo"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/pki"
	"github.com/remesh-dev/remesh/test/testbed/proxies"
)

// addons are the simulated programs that run in a cluster until it is reset.
type addons struct {
	proxies *proxies.Set
	linkerd atomic.Pointer[linkerd.Mesh]

	mu      sync.Mutex
	closers []func()
}

func newAddons(network *kubelet.Network) *addons {
	a := &addons{}
	a.proxies = proxies.New(network.Host, func() *pki.Cert {
		if mesh := a.linkerd.Load(); mesh != nil {
			return mesh.Signer()
		}
		return nil
	})
	return a
}

// InstallLinkerd installs a simulated Linkerd and waits until it injects. A cluster takes one.
func (c *Cluster) InstallLinkerd(ctx context.Context, options linkerd.Options) (*linkerd.Mesh, error) {
	mesh, err := linkerd.New(c.Client, options)
	if err != nil {
		return nil, err
	}
	c.addons.add(mesh.Close)
	c.addons.linkerd.Store(mesh)
	return mesh, mesh.Install(ctx)
}

// InstallIstio installs a simulated Istio and waits until it injects. A cluster takes one.
func (c *Cluster) InstallIstio(ctx context.Context, options istio.Options) (*istio.Mesh, error) {
	mesh, err := istio.Install(ctx, c.Client, c.Dynamic, options)
	if err != nil {
		return nil, err
	}
	c.addons.add(mesh.Close)
	return mesh, nil
}

// InstallArgo installs the Rollout CRD from a file, and starts a simulated controller for it.
func (c *Cluster) InstallArgo(ctx context.Context, crdPath string) (*argo.Controller, error) {
	if err := c.InstallCRDs(ctx, crdPath); err != nil {
		return nil, err
	}
	controller := argo.Start(ctx, c.Client, c.Dynamic)
	c.addons.add(controller.Close)
	return controller, nil
}

// ServeProxies makes the proxies of present and future pods answer probes of their certificates.
func (c *Cluster) ServeProxies() (*proxies.Set, error) {
	return c.addons.proxies, c.addons.proxies.Serve()
}

// Sync passes a pod's new status from the kubelet to the programs that it concerns. Identity hears
// first, so that its own proxy gets a leaf from the issuer that it has just loaded.
func (a *addons) Sync(ctx context.Context, pod *corev1.Pod) error {
	if mesh := a.linkerd.Load(); mesh != nil {
		if err := mesh.SyncPod(ctx, pod); err != nil {
			return err
		}
	}
	return a.proxies.Sync(pod)
}

// Remove ends what ran in a pod.
func (a *addons) Remove(pod types.UID) { a.proxies.Remove(pod) }

func (a *addons) add(closer func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closers = append(a.closers, closer)
}

func (a *addons) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, closer := range a.closers {
		closer()
	}
	a.closers = nil
	a.linkerd.Store(nil)
	a.proxies.Reset()
}
