package testbed

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/controlplane"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
)

// Options describes a cluster. The zero value suits tests.
type Options struct {
	// Nodes is 3 by default. They are named node-1, node-2 and so on.
	Nodes int
	// APIServerFlags are added to, and override, the usual ones.
	APIServerFlags []string
	// Env is added to the environment of the control plane's programs.
	Env []string
}

// AuditEntry is one request, as the API server logged it.
type AuditEntry = controlplane.AuditEntry

// Cluster is a running test bed. Its methods return errors; tests use Bed, which fails for them.
type Cluster struct {
	// Client and Dynamic act as an administrator whose requests are not audited.
	Client  *kubernetes.Clientset
	Dynamic dynamic.Interface
	// Kubectl is the path of kubectl.
	Kubectl string
	// Kubelet is the simulated kubelet.
	Kubelet *kubelet.Kubelet

	servers servers
	access  controlplane.Access
	audit   *controlplane.AuditLog
	network *kubelet.Network
	mapper  *restmapper.DeferredDiscoveryRESTMapper
	addons  *addons
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start runs a cluster with no mesh. ctx bounds only the start; Stop ends the cluster.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	own, err := startServers(ctx, options)
	if err != nil {
		return nil, err
	}
	c, err := attach(ctx, own)
	if err != nil {
		own.stop()
	}
	return c, err
}

// attach adds the simulated parts to the real ones.
func attach(ctx context.Context, to servers) (*Cluster, error) {
	address := to.address()
	client, err := address.Access.SystemClient()
	if err != nil {
		return nil, err
	}
	network, err := kubelet.Listen(address.Kubelet)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		Client: client, Dynamic: dynamic.NewForConfigOrDie(address.Access.SystemConfig()), Kubectl: address.Kubectl,
		servers: to, access: address.Access, audit: address.Access.AuditLog(), network: network, addons: newAddons(network),
		mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery())),
	}
	c.Kubelet = kubelet.New(c.Client, network, c.addons)
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.cancel = cancel
	c.running.Go(func() { c.Kubelet.Run(life) })
	return c, nil
}

// detach ends the simulated parts.
func (c *Cluster) detach() {
	c.cancel()
	c.running.Wait()
	c.addons.close()
	_ = c.network.Listener.Close()
}

// Stop ends the cluster and removes its files. It may be called twice.
func (c *Cluster) Stop() {
	c.detach()
	c.servers.stop()
}

// Reset returns the cluster to how it started.
func (c *Cluster) Reset(ctx context.Context) error {
	c.addons.close()
	if err := c.servers.empty(ctx); err != nil {
		return err
	}
	c.mapper.Reset()
	c.ResetAudit()
	return c.Kubelet.Reset(ctx)
}

// SyncAdmission returns once the mutating webhooks and validating policies that were written or
// deleted by other means than Apply and Create have taken effect.
func (c *Cluster) SyncAdmission(ctx context.Context) error {
	return errors.Join(admission.Sync(ctx, c.Client), admission.SyncPolicies(ctx, c.Client))
}

// Kubeconfig is the path of an administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.access.Kubeconfig() }

// Config is that administrator's client configuration.
func (c *Cluster) Config() *rest.Config { return c.access.Config() }

// KubeconfigFor writes a kubeconfig for a service account, which it creates if need be, and returns
// its path.
func (c *Cluster) KubeconfigFor(ctx context.Context, namespace, account string) (string, error) {
	if err := kube.EnsureServiceAccount(ctx, c.Client, namespace, account); err != nil {
		return "", err
	}
	token, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("request a token: %w", err)
	}
	path := filepath.Join(c.access.Dir, namespace+"_"+account+".kubeconfig")
	return path, c.access.WriteKubeconfig(path, token.Status.Token)
}

// RestartAPIServer kills the API server, which breaks every watch, and starts it on the same port.
func (c *Cluster) RestartAPIServer(ctx context.Context) error { return c.servers.restartAPIServer(ctx) }

// Audit returns the requests since the last reset whose user agent starts with "remesh".
func (c *Cluster) Audit(ctx context.Context) ([]AuditEntry, error) { return c.audit.Entries(ctx) }

// ResetAudit makes Audit forget the requests so far.
func (c *Cluster) ResetAudit() { c.audit.Reset() }

// Settle waits until every workload in the namespaces (by default all) is rolled out, and every
// pod is ready or finished, with none terminating.
func (c *Cluster) Settle(ctx context.Context, namespaces ...string) error {
	return kube.Settle(ctx, c.Client, namespaces...)
}
