package pass

import (
	"context"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/engine/restart"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

// Cluster is how one pass reaches a cluster. Saved files have only a Source and a Prober, and are only ever planned for.
type Cluster struct {
	Source survey.Source
	Live   survey.Live
	Prober survey.Prober
	// Lock takes the Lease, and waits for it until the deadline.
	Lock func(ctx context.Context, holder string, deadline time.Time) (*Lease, error)
}

// Lease is what a pass may do while it is the only one in the cluster.
type Lease struct {
	Writer Writer
	// Lost is closed when someone else has taken the Lease.
	Lost <-chan struct{}
	// ForRestarts returns the cluster of a survey's restarts. The watches that they share last as long as the context.
	ForRestarts func(context.Context, *survey.Survey) restart.Cluster
}

// Writer makes a pass's own writes, and refuses them once the Lease is lost. k8s.Lock is the real one.
type Writer interface {
	State(context.Context) (ledger.State, error)
	Update(context.Context, func(*ledger.State) error) error
	CopyBundle(ctx context.Context, name fleet.ObjectName, into []string) (written []string, failed map[string]error, err error)
	Record(ctx context.Context, w *fleet.Workload, failed bool, message string) error
	Release(context.Context) error
	// Err says how the Lease was lost.
	Err() error
}
