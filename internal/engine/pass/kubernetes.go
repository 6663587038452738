package pass

import (
	"context"
	"sync"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/restart"
	"github.com/remesh-dev/remesh/internal/engine/survey"
	"github.com/remesh-dev/remesh/internal/io/probe"
	"github.com/remesh-dev/remesh/k8s"
)

// This file fits package k8s to the engine's interfaces.

// connection is made at its first use, and kept.
type connection struct {
	settings settings.Settings

	mu     sync.Mutex
	client *k8s.Client
}

func (c *connection) greet(ctx context.Context) (_ *k8s.Client, err error) {
	c.mu.Lock()
	if c.client == nil {
		c.client, err = k8s.Connect(c.settings.Kubeconfig, c.settings.Context)
	}
	client := c.client
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return client, client.Greet(ctx)
}

// Switch changes remesh-state without the lock, so that pause and resume work during a pass. now is the cluster's time.
func Switch(ctx context.Context, s settings.Settings, change func(state *ledger.State, now time.Time)) error {
	client, err := (&connection{settings: s}).greet(ctx)
	if err == nil {
		err = client.Switch(ctx, s.StateNamespace, func(state *ledger.State) { change(state, client.Now()) })
	}
	if err != nil {
		return classify(err)
	}
	return nil
}

func (c *connection) cluster(ctx context.Context) (Cluster, error) {
	client, err := c.greet(ctx)
	if err != nil {
		return Cluster{}, err
	}
	lock := func(ctx context.Context, holder string, deadline time.Time) (*Lease, error) {
		held, err := client.Lock(ctx, c.settings.StateNamespace, holder, deadline)
		if err != nil {
			return nil, err
		}
		forRestarts := func(round context.Context, s *survey.Survey) restart.Cluster {
			shared := client.Surroundings(s.Reducer, s.Snapshot.Whole)
			namespace := func(name string) (*fleet.Namespace, []fleet.Budget, error) { return shared.Of(round, name) }
			return &restartCluster{client: client, lock: held, reducer: s.Reducer, namespace: namespace}
		}
		return &Lease{Writer: held, Lost: held.Lost, ForRestarts: forRestarts}, nil
	}
	return Cluster{Source: client, Live: client, Prober: proberFor(client, c.settings.Probe), Lock: lock}, nil
}

// proberFor returns nil, which probes nothing, for PROBE=off.
func proberFor(client *k8s.Client, route settings.Probe) *probe.Prober {
	switch {
	case route == settings.ProbeOff:
		return nil
	case route == settings.ProbeDirect, route == settings.ProbeAuto && client.InCluster():
		return probe.New(probe.Direct, client.Now)
	}
	return probe.New(client.PortForward, client.Now)
}

type restartCluster struct {
	client    *k8s.Client
	lock      *k8s.Lock
	reducer   *fleet.Reducer
	namespace func(name string) (*fleet.Namespace, []fleet.Budget, error)
}

func (c *restartCluster) Now() time.Time                                { return c.client.Now() }
func (c *restartCluster) Evict(ctx context.Context, p *fleet.Pod) error { return c.lock.Evict(ctx, p) }

func (c *restartCluster) Namespace(name string) (*fleet.Namespace, []fleet.Budget, error) {
	return c.namespace(name)
}

func (c *restartCluster) FailedCreate(ctx context.Context, w *fleet.Workload) (string, error) {
	return c.client.FailedCreate(ctx, w)
}

func (c *restartCluster) Follow(ctx context.Context, w *fleet.Workload) (restart.Follower, error) {
	watched, err := c.client.Follow(ctx, c.reducer, w)
	return follower{watched: watched, lock: c.lock}, err
}

type follower struct {
	watched *k8s.Follower
	lock    *k8s.Lock
}

func (f follower) Workload() *fleet.Workload { return f.watched.Workload() }
func (f follower) Changed() <-chan struct{}  { return f.watched.Changed }

func (f follower) DryRun(ctx context.Context, mesh fleet.Mesh) (*fleet.Pod, error) {
	return f.watched.DryRun(ctx, mesh)
}

func (f follower) Patch(ctx context.Context, a ledger.Attempt) (int64, error) {
	return f.lock.Restart(ctx, f.watched, a)
}
