package testbed

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/testbed/istio"
	"github.com/remesh-dev/remesh/internal/testbed/kubelet"
	"github.com/remesh-dev/remesh/internal/testbed/linkerd"
)

// addons are the simulated programs that run in a cluster until it is reset.
type addons struct {
	mu      sync.Mutex
	linkerd *linkerd.Mesh
	closers []func()
}

func newAddons(*kubelet.Network) *addons { return &addons{} }

// InstallLinkerd installs a simulated Linkerd and waits until it injects. A cluster takes one.
func (c *Cluster) InstallLinkerd(ctx context.Context, options linkerd.Options) (*linkerd.Mesh, error) {
	mesh, err := linkerd.New(c.Client, options)
	if err != nil {
		return nil, err
	}
	c.addons.add(mesh.Close)
	c.addons.mu.Lock()
	c.addons.linkerd = mesh
	c.addons.mu.Unlock()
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

// Sync passes a pod's new status from the kubelet to the programs that it concerns.
func (a *addons) Sync(ctx context.Context, pod *corev1.Pod) error {
	a.mu.Lock()
	mesh := a.linkerd
	a.mu.Unlock()
	if mesh == nil {
		return nil
	}
	return mesh.SyncPod(ctx, pod)
}

// Remove ends what ran in a pod.
func (a *addons) Remove(types.UID) {}

func (a *addons) add(closer func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closers = append(a.closers, closer)
}

func (a *addons) close() {
	a.mu.Lock()
	closers := a.closers
	a.linkerd, a.closers = nil, nil
	a.mu.Unlock()
	for _, closer := range closers {
		closer()
	}
}
