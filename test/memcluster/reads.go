package memcluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Now implements survey.Source.
func (c *Cluster) Now() time.Time { return time.Now() }

// State implements survey.Source.
func (c *Cluster) State(ctx context.Context, _ string) (state ledger.State, err error) {
	err = c.call(ctx, "read state", func() (err error) {
		state, err = ledger.Decode(c.state)
		return err
	})
	return state, err
}

// ControlPlane implements survey.Source. Like one under cert-manager, it does not show its issuer.
func (c *Cluster) ControlPlane(ctx context.Context, _ bool) (*fleet.ControlPlane, error) {
	cp := &fleet.ControlPlane{Webhooks: []fleet.Webhook{{Name: "linkerd-proxy-injector.linkerd.io", Namespaces: labels.Everything(), Objects: labels.Everything()}}}
	return cp, c.call(ctx, "read mesh", func() error {
		cp.ConfigMaps = []*fleet.ConfigMap{
			{ObjectName: fleet.ObjectName{Namespace: "linkerd", Name: linkerd.ConfigName}, Data: map[string]string{"values": "linkerdVersion: " + c.mesh.Version}},
			{ObjectName: fleet.ObjectName{Namespace: "linkerd", Name: linkerd.RootsName}, Data: map[string]string{"ca-bundle.crt": c.mesh.Roots}},
		}
		for _, part := range []string{"proxy-injector", "identity", "destination"} {
			cp.Workloads = append(cp.Workloads, &fleet.Workload{
				Ref: fleet.Ref{Namespace: "linkerd", Kind: fleet.Deployment, Name: "linkerd-" + part}, Replicas: 1,
				Status: fleet.Status{Observed: !c.mesh.NotReady, Total: 1, Updated: 1, Available: 1},
			})
		}
		return nil
	})
}

// NotifyControlPlane implements survey.Live.
func (c *Cluster) NotifyControlPlane(ctx context.Context, _ *fleet.ControlPlane, changed func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onMesh = append(c.onMesh, func() {
		if ctx.Err() == nil {
			changed()
		}
	})
}

// PendingCRDs implements survey.Source.
func (c *Cluster) PendingCRDs(ctx context.Context) ([]string, error) {
	return nil, c.call(ctx, "read CRDs", func() error { return nil })
}

func meshed(name string) *fleet.Namespace {
	return &fleet.Namespace{Name: name, Annotations: map[string]string{"linkerd.io/inject": "enabled"}}
}

// Namespaces implements survey.Source. There is one for each that has an app.
func (c *Cluster) Namespaces(ctx context.Context, _ *fleet.Reducer, names []string) (map[string]*fleet.Namespace, error) {
	found := map[string]*fleet.Namespace{}
	return found, c.call(ctx, "read namespaces", func() error {
		for _, a := range c.apps {
			if name := a.workload.Namespace; names == nil || slices.Contains(names, name) {
				found[name] = meshed(name)
			}
		}
		return nil
	})
}

// Snapshot implements survey.Source.
func (c *Cluster) Snapshot(ctx context.Context, _ *fleet.Reducer, names []string) (*fleet.Snapshot, error) {
	snapshot := &fleet.Snapshot{Whole: names == nil}
	return snapshot, c.call(ctx, fmt.Sprint("read workloads ", names), func() error {
		snapshot.Budgets = c.budgets()
		for _, a := range c.apps {
			if names == nil || slices.Contains(names, a.workload.Namespace) {
				snapshot.Workloads = append(snapshot.Workloads, a.record())
			}
		}
		return nil
	})
}

// Placement implements survey.Source. There are no nodes or claims.
func (c *Cluster) Placement(context.Context, []string, bool) (fleet.Placement, error) {
	return fleet.Placement{}, nil
}

// Routes implements survey.Source. There are none.
func (c *Cluster) Routes(ctx context.Context, _ []settings.Gate, _ []string) (*routes.Index, error) {
	return nil, c.call(ctx, "read routes", func() error { return nil })
}

// DryRun implements survey.Live.
func (c *Cluster) DryRun(ctx context.Context, _ *fleet.Reducer, w *fleet.Workload, _ fleet.Mesh) (pod *fleet.Pod, err error) {
	err = c.call(ctx, "dry-run "+w.Name, func() error {
		pod = &fleet.Pod{Proxy: c.proxy(cmp.Or(c.mesh.DryRuns, c.mesh.Injects, c.mesh.Version))}
		return nil
	})
	return pod, err
}

// Probe implements survey.Prober.
func (c *Cluster) Probe(_ context.Context, pods []*fleet.Pod, _ time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pod := range pods {
		c.probed[pod.UID] = c.leaves[pod.UID]
	}
}

// Leaf implements survey.Prober.
func (c *Cluster) Leaf(pod *fleet.Pod) *trust.Leaf {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.probed[pod.UID]
}

// Failure implements survey.Prober.
func (c *Cluster) Failure() (bool, error) { return false, nil }
