package restart

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

// Cluster is all that a restart asks of Kubernetes.
type Cluster interface {
	// Now is the cluster's time, by which pods are dated.
	Now() time.Time
	// Follow reads the workload afresh, and keeps it up to date until the context ends.
	Follow(context.Context, *fleet.Workload) (Follower, error)
	// Namespace returns a namespace, or nil if it is gone, with its disruption budgets.
	Namespace(name string) (*fleet.Namespace, []fleet.Budget, error)
	Evict(context.Context, *fleet.Pod) error
	// FailedCreate returns the latest complaint of the workload's controller that it cannot create a pod, or "".
	FailedCreate(context.Context, *fleet.Workload) (string, error)
}

// Follower is one workload under watch. DryRun and Patch apply to it as Workload last returned it.
type Follower interface {
	// Workload returns nil once it is gone.
	Workload() *fleet.Workload
	Changed() <-chan struct{}
	DryRun(context.Context, fleet.Mesh) (*fleet.Pod, error)
	// Patch begins the attempt, and returns the workload's new generation.
	Patch(context.Context, ledger.Attempt) (int64, error)
}

// State is the ConfigMap remesh-state.
type State interface {
	Read(context.Context) (ledger.State, error)
	// Write stores a change now, unless the change returns an error.
	Write(context.Context, func(*ledger.State) error) error
	// Enqueue keeps a change for the next Write or Flush.
	Enqueue(func(*ledger.State))
	Flush(context.Context) error
}

// Env is what the restarts of one plan share.
type Env struct {
	PassID  string
	Log     zerolog.Logger
	Cluster Cluster
	State   State
	// Planner is that of the survey, and has the pass's settings.
	Planner   *plan.Planner
	Meshes    *survey.Meshes
	Prober    survey.Prober
	Admission *Admission
	// Waiting receives what a restart in scope waits for, whenever that changes.
	Waiting chan<- contract.Progress
}
