package survey

import (
	"context"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Source is all that a survey reads: a cluster, or a saved copy of one.
type Source interface {
	Now() time.Time
	State(ctx context.Context, namespace string) (ledger.State, error)
	ControlPlane(ctx context.Context, issuerSecret bool) (*fleet.ControlPlane, error)
	PendingCRDs(ctx context.Context) ([]string, error)
	Namespaces(ctx context.Context, r *fleet.Reducer, names []string) (map[string]*fleet.Namespace, error)
	Snapshot(ctx context.Context, r *fleet.Reducer, names []string) (*fleet.Snapshot, error)
	Placement(ctx context.Context, claimsIn []string, withNodes bool) (fleet.Placement, error)
	Routes(ctx context.Context, gates []settings.Gate, namespaces []string) (*routes.Index, error)
}

// Live is what only a running cluster can do for a survey.
type Live interface {
	DryRun(ctx context.Context, r *fleet.Reducer, w *fleet.Workload, mesh fleet.Mesh) (*fleet.Pod, error)
	NotifyControlPlane(ctx context.Context, cp *fleet.ControlPlane, changed func())
}

// Prober asks proxies for their certificates, and remembers the answers. Package probe has the real one.
type Prober interface {
	Probe(ctx context.Context, pods []*fleet.Pod, maxAge time.Duration)
	Leaf(*fleet.Pod) *trust.Leaf
	Failure() (total bool, err error)
}
