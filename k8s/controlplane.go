package k8s

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh/istio"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
)

// ControlPlane reads the objects that the meshes are discovered from. It reads a Secret only with issuerSecret.
func (c *Client) ControlPlane(ctx context.Context, issuerSecret bool) (*fleet.ControlPlane, error) {
	hooks, err := list(ctx, c, webhooks.in(""), always(fleet.ReduceWebhooks))
	if err != nil {
		return nil, err
	}
	cp := &fleet.ControlPlane{Webhooks: slices.Concat(hooks...)}
	r := fleet.NewReducer(false)
	if err := c.readLinkerd(ctx, cp, r, issuerSecret); err != nil {
		return nil, err
	}
	return cp, c.readIstio(ctx, cp, r)
}

func (c *Client) addConfigMaps(ctx context.Context, cp *fleet.ControlPlane, q query) error {
	items, err := list(ctx, c, q, always(fleet.ReduceConfigMap))
	cp.ConfigMaps = append(cp.ConfigMaps, items...)
	return err
}

func (c *Client) readLinkerd(ctx context.Context, cp *fleet.ControlPlane, r *fleet.Reducer, issuerSecret bool) error {
	// Without a webhook to name the namespace, this looks in all of them.
	if err := c.addConfigMaps(ctx, cp, configMaps.in(linkerd.Namespace(cp)).named(linkerd.ConfigName)); err != nil {
		return err
	}
	namespace := linkerd.Namespace(cp)
	if namespace == "" {
		return nil
	}
	if err := c.addConfigMaps(ctx, cp, configMaps.in(namespace).named(linkerd.RootsName)); err != nil {
		return err
	}
	found, err := kinds[fleet.Deployment].list(ctx, c, deployments.in(namespace), r)
	cp.Workloads = append(cp.Workloads, found...)
	if err != nil || !issuerSecret {
		return err
	}
	secret, err := get[corev1.Secret](ctx, c, secrets.in(namespace), linkerd.IssuerName)
	if secret != nil {
		cp.IssuerPEM = cmp.Or(string(secret.Data["tls.crt"]), string(secret.Data["crt.pem"]))
	}
	return err
}

func (c *Client) readIstio(ctx context.Context, cp *fleet.ControlPlane, r *fleet.Reducer) (err error) {
	if err := c.addConfigMaps(ctx, cp, configMaps.in("").labelled(istio.RevisionLabel)); err != nil {
		return err
	}
	var ztunnelIn []string
	for _, roots := range istio.Roots(cp) {
		if err := c.addConfigMaps(ctx, cp, configMaps.in(roots.Namespace).named(roots.Name)); err != nil {
			return err
		}
		ztunnelIn = append(ztunnelIn, roots.Namespace)
		istiods, err := list(ctx, c, deployments.in(roots.Namespace).labelled("app=istiod"), always(func(d *appsv1.Deployment) *fleet.Workload {
			ztunnelIn = append(ztunnelIn, fleet.ZtunnelNamespaces(d)...)
			return r.Deployment(d)
		}))
		cp.Workloads = append(cp.Workloads, istiods...)
		if err != nil {
			return err
		}
	}
	if len(ztunnelIn) == 0 {
		return nil
	}
	slices.Sort(ztunnelIn)
	for _, namespace := range slices.Compact(ztunnelIn) {
		// A ztunnel that may not be read counts as one that is not ready.
		found, err := kinds[fleet.DaemonSet].list(ctx, c, daemonSets.in(namespace), r)
		cp.Workloads = append(cp.Workloads, found...)
		if err != nil && !errors.Is(err, contract.ErrForbidden) {
			return err
		}
	}
	cp.ProxyConfigs, err = listOptional(ctx, c, proxyConfigs.in(""), always(func(p *fleet.ProxyConfig) fleet.ProxyConfig { return *p }))
	return err
}

// NotifyControlPlane calls changed whenever the control planes may have changed, until the context ends.
func (c *Client) NotifyControlPlane(ctx context.Context, cp *fleet.ControlPlane, changed func()) {
	queries := []query{webhooks.in("")}
	if namespace := linkerd.Namespace(cp); namespace != "" {
		queries = append(queries, configMaps.in(namespace), deployments.in(namespace))
	}
	if roots := istio.Roots(cp); len(roots) > 0 {
		// istiod rewrites its election ConfigMaps every few seconds, so its namespace is not watched whole.
		queries = append(queries, configMaps.in("").labelled(istio.RevisionLabel))
		for _, name := range roots {
			queries = append(queries, configMaps.in(name.Namespace).named(name.Name), deployments.in(name.Namespace).labelled("app=istiod"))
		}
	}
	if len(cp.ProxyConfigs) > 0 {
		queries = append(queries, proxyConfigs.in(""))
	}
	for _, w := range cp.Workloads {
		if w.Kind == fleet.DaemonSet && w.Template.Labels["app"] == "ztunnel" {
			queries = append(queries, daemonSets.in(w.Namespace).named(w.Name))
		}
	}
	for _, q := range queries {
		go c.notify(ctx, q, changed)
	}
}

// definition is the part of a CRD that says whether it is served.
type definition struct {
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// PendingCRDs names the meshes' CRDs that exist and are not Established. CRDs are large, so it lists them
// as metadata and fetches only those.
func (c *Client) PendingCRDs(ctx context.Context) (pending []string, err error) {
	names, err := list(ctx, c, definitions.in(""), func(crd *metav1.PartialObjectMetadata) (string, bool) {
		return crd.Name, strings.HasSuffix(crd.Name, ".linkerd.io") || strings.HasSuffix(crd.Name, ".istio.io")
	})
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err = each(ctx, names, func(ctx context.Context, name string) error {
		crd, err := get[definition](ctx, c, definitions.in(""), name)
		established := func(c metav1.Condition) bool { return c.Type == "Established" && c.Status == metav1.ConditionTrue }
		if crd != nil && !slices.ContainsFunc(crd.Status.Conditions, established) {
			mu.Lock()
			defer mu.Unlock()
			pending = append(pending, name)
		}
		return err
	})
	slices.Sort(pending)
	return pending, err
}
