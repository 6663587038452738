// Package k8s makes every call to the Kubernetes API, and is the only code that writes to a cluster.
//
// It is remesh's own plumbing: its methods take and return internal types. Programs use package function.
package k8s

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // kubeconfigs that name an auth provider
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

const (
	fieldManager = "remesh"
	// The client's own bound on its requests, below whatever the server's fairness rules impose.
	requestsPerSecond, burst = 100, 200
	// parallelRequests bounds the reads that one step makes at once.
	parallelRequests = 8
)

// Client talks to one cluster. It works at the level of REST, since the typed clientset would double the binary.
type Client struct {
	rest   *rest.RESTClient
	config *rest.Config
	// offset is what Skew returns.
	offset atomic.Int64
	// groups holds the versions of each API group that the cluster serves, the preferred one first.
	groups atomic.Pointer[map[string][]string]
	// inCluster is set when the process runs in the cluster that it talks to.
	inCluster bool
}

// Connect finds the cluster as kubectl does, and makes no call.
func Connect(kubeconfig, kubeContext string) (*Client, error) {
	config, err := clientConfig(kubeconfig, kubeContext).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("%w: none is configured; set KUBECONFIG or --kubeconfig, or run remesh in a pod", contract.ErrUnreachable)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w; check KUBECONFIG, --kubeconfig and --context", contract.ErrUnreachable, err)
	}
	c := &Client{config: config}
	if server, err := url.Parse(config.Host); err == nil {
		host := os.Getenv("KUBERNETES_SERVICE_HOST")
		c.inCluster = host != "" && (host == server.Hostname() || server.Hostname() == "kubernetes.default.svc")
		// Compression costs the server more than it saves, except across a slow link.
		config.DisableCompression = config.DisableCompression || c.inCluster || net.ParseIP(server.Hostname()).IsLoopback()
	}
	scheme := apiruntime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = fmt.Sprintf("remesh (%s/%s)", runtime.GOOS, runtime.GOARCH)
	config.QPS = requestsPerSecond
	config.Burst = burst
	config.WarningHandler = rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{&c.offset, next} })
	config.Wrap(guardWarmUp)
	c.rest, err = rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; check the kubeconfig's credentials", contract.ErrUnreachable, err)
	}
	return c, nil
}

// InCluster reports whether the process runs in the cluster that it talks to, and so can reach pod IPs.
func (c *Client) InCluster() bool { return c.inCluster }

// Greet checks that the cluster answers, and learns its time and its API groups. Unlike later calls it
// gives up within seconds: a wrong address should not look like a hang.
func (c *Client) Greet(ctx context.Context) error {
	const timeout = 8 * time.Second
	if c.config.ExecProvider != nil && c.groups.Load() == nil {
		// A credential plugin may wait for a person to log in, and no context cuts that short. It runs before
		// this request is sent, so that the time is not counted against the cluster.
		login, cancel := context.WithTimeout(ctx, time.Second)
		_ = c.rest.Get().AbsPath("/version").MaxRetries(0).Do(login)
		cancel()
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var list metav1.APIGroupList
	err := retryFor(limited, time.Second, func(ctx context.Context) error { return decode(c.rest.Get().AbsPath("/apis").Do(ctx), &list) })
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return fmt.Errorf("%w at %s: no answer in %s; check the address and the network", contract.ErrUnreachable, c.config.Host, timeout)
	}
	if err != nil {
		return c.explain(ctx, "discover the API", err)
	}
	groups := map[string][]string{}
	for _, group := range list.Groups {
		versions := lo.Map(group.Versions, func(v metav1.GroupVersionForDiscovery, _ int) string { return v.Version })
		groups[group.Name] = lo.Union([]string{group.PreferredVersion.Version}, versions)
	}
	c.groups.Store(&groups)
	return nil
}

// versions returns those in which the cluster served an API group at the last Greet.
func (c *Client) versions(group string) []string {
	if groups := c.groups.Load(); groups != nil {
		return (*groups)[group]
	}
	return nil
}

// Now returns the cluster's time, by which pods and leases are dated.
func (c *Client) Now() time.Time { return time.Now().Add(c.Skew()) }

// Skew is how far the cluster's clock is ahead of ours. It is zero unless that is more than about two seconds.
func (c *Client) Skew() time.Duration { return time.Duration(c.offset.Load()) }
