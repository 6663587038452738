package dump

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Cluster is a cluster as it was saved. It answers what a plan asks of a live one, so that both take the same path.
type Cluster struct {
	// Warnings names the kinds that the dump may lack.
	Warnings []string

	whole        fleet.Snapshot
	controlPlane fleet.ControlPlane
	issuers      map[string]string
	setOwners    map[types.UID]*fleet.Owner
	placement    fleet.Placement
	routes       routes.Snapshot
}

// finish joins the records. Their order in the files leaves no trace.
func (c *collector) finish() (*Cluster, error) {
	if err := c.checkEssentials(); err != nil {
		return nil, err
	}
	parts := fleet.Parts{Pods: sorted(c.pods), Workloads: slices.Collect(maps.Values(c.workloads))}
	parts.SetOwners = lo.MapValues(c.setOwners, func(owner *fleet.Owner, _ types.UID) types.UID { return owner.UID })
	workloads, strays := fleet.Join(parts)
	return &Cluster{
		Warnings: c.doubts(workloads), issuers: c.issuers, setOwners: c.setOwners, routes: c.routes,
		whole: fleet.Snapshot{
			Namespaces: c.namespaces, Workloads: workloads, Strays: strays, Budgets: sorted(c.budgets),
		},
		controlPlane: fleet.ControlPlane{
			Webhooks: slices.Concat(sorted(c.webhooks)...), ConfigMaps: sorted(c.configMaps), ProxyConfigs: sorted(c.proxyConfigs),
			Workloads: lo.Filter(workloads, func(w *fleet.Workload, _ int) bool { return w.Kind == fleet.Deployment || w.Kind == fleet.DaemonSet }),
		},
		placement: fleet.Placement{Nodes: sorted(c.nodes), Shareable: c.shareable},
	}, nil
}

func sorted[R any](records map[fleet.ObjectName]R) (list []R) {
	byName := func(a, b fleet.ObjectName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	for _, name := range slices.SortedFunc(maps.Keys(records), byName) {
		list = append(list, records[name])
	}
	return list
}

// Namespaces returns the named namespaces that exist, or all of them for nil.
func (c *Cluster) Namespaces(_ context.Context, _ *fleet.Reducer, names []string) (map[string]*fleet.Namespace, error) {
	found := maps.Clone(c.whole.Namespaces)
	maps.DeleteFunc(found, func(name string, _ *fleet.Namespace) bool { return names != nil && !slices.Contains(names, name) })
	return found, nil
}

// Snapshot returns the pods, workloads and budgets of the named namespaces, or of all for nil.
func (c *Cluster) Snapshot(_ context.Context, _ *fleet.Reducer, names []string) (*fleet.Snapshot, error) {
	in := func(namespace string) bool { return names == nil || slices.Contains(names, namespace) }
	s := &fleet.Snapshot{
		Whole:     names == nil,
		Workloads: lo.Filter(c.whole.Workloads, func(w *fleet.Workload, _ int) bool { return in(w.Namespace) }),
		Strays:    lo.Filter(c.whole.Strays, func(p *fleet.Pod, _ int) bool { return in(p.Namespace) }),
		Budgets:   lo.Filter(c.whole.Budgets, func(b fleet.Budget, _ int) bool { return in(b.Namespace) }),
	}
	s.Gaps = c.gaps(s)
	return s, nil
}

// ControlPlane returns the objects that the meshes are discovered from.
func (c *Cluster) ControlPlane(_ context.Context, issuerSecret bool) (*fleet.ControlPlane, error) {
	cp := c.controlPlane
	if issuerSecret {
		cp.IssuerPEM = c.issuers[linkerd.Namespace(&cp)]
	}
	return &cp, nil
}

// PendingCRDs finds none: definitions are no part of a dump.
func (*Cluster) PendingCRDs(context.Context) ([]string, error) { return nil, nil }

// State returns remesh-state, which is empty if it was not saved.
func (c *Cluster) State(_ context.Context, namespace string) (ledger.State, error) {
	var data map[string]string
	if saved := c.controlPlane.ConfigMap(namespace, stateName); saved != nil {
		data = saved.Data
	}
	state, err := ledger.Decode(data)
	if err != nil {
		return state, fmt.Errorf("cannot use ConfigMap %s/%s: %w", namespace, stateName, err)
	}
	return state, nil
}

// Placement returns the nodes and the claims.
func (c *Cluster) Placement(context.Context, []string, bool) (fleet.Placement, error) {
	return c.placement, nil
}

// Routes returns how outside traffic reaches pods, or nil if the dump shows no way in.
func (c *Cluster) Routes(_ context.Context, gates []settings.Gate, _ []string) (*routes.Index, error) {
	if len(c.routes.Routes)+len(c.routes.Exports) == 0 {
		return nil, nil
	}
	return routes.NewIndex(c.routes, gates), nil
}

// Now is the present: the plan is what a pass would do now, in a cluster that stood as it was saved.
func (*Cluster) Now() time.Time { return time.Now() }
