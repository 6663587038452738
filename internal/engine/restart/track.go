package restart

import (
	"context"
	"errors"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/rollout"
)

// observation is one look at a restart that is under way.
type observation struct {
	// step is nil if the workload is gone.
	step   *plan.Step
	status rollout.Status
	// superseded is set when the target has changed since the patch.
	superseded bool
}

// track follows the restart to its result.
func (r *Restart) track(ctx context.Context) (Result, error) {
	for {
		meshChanged := r.env.Meshes.Changes()
		o, err := r.observe(ctx)
		if err == nil && o.status.Failure != nil {
			// Before a failure counts, make sure that it is not a watch that lags or has died.
			o, err = r.observeAfresh(ctx)
		}
		if err != nil {
			return Result{}, err
		}
		result, wake, err := r.act(ctx, o)
		if err != nil || result.Outcome != underWay {
			return result, err
		}
		if err := sleep(ctx, wake, r.follower.Changed(), meshChanged); err != nil {
			return Result{}, err
		}
	}
}

// act does what the observation calls for. If the restart goes on, wake says how soon to look again.
func (r *Restart) act(ctx context.Context, o observation) (result Result, wake time.Duration, err error) {
	switch {
	case o.step == nil:
		r.dropEntry()
		return Result{Outcome: NotNeeded}, 0, nil
	case o.status.Failure != nil:
		return r.fail(ctx, o.step.Workload, *o.status.Failure), 0, nil
	case o.status.Done:
		result, wake = r.verify(ctx, o)
		return result, wake, nil
	case o.status.Evict != nil:
		return r.evict(ctx, o)
	}
	r.waitFor(ctx, o.status.Waiting)
	return Result{}, o.status.Recheck.Sub(r.env.Cluster.Now()), nil
}

func (r *Restart) observe(ctx context.Context) (observation, error) {
	e, err := r.evaluate(ctx, r.follower.Workload())
	if err != nil || e.step == nil {
		return observation{}, err
	}
	o := observation{step: e.step, superseded: e.trustChanged || !e.step.Target.Same(r.tracker.Attempt.Target)}
	o.status = r.tracker.Judge(e.step.Workload, e.step.Finding, o.superseded, r.env.Cluster.Now())
	return o, nil
}

func (r *Restart) observeAfresh(ctx context.Context) (observation, error) {
	r.env.Meshes.Expire()
	if _, err := r.env.Meshes.Get(ctx); err != nil {
		return observation{}, err
	}
	if err := r.follow(ctx); err != nil {
		return observation{}, err
	}
	return r.observe(ctx)
}

// dropEntry notes that nothing is under way any more.
func (r *Restart) dropEntry() {
	ref := r.step.Workload.Ref
	r.env.State.Enqueue(func(state *ledger.State) { state.Drop(ref) })
}

func (r *Restart) fail(ctx context.Context, w *fleet.Workload, failure contract.Hold) Result {
	// StatefulSets and DaemonSets say only in Events that they cannot create a pod.
	if failure.Cause == contract.Timeout && w.Unready() == nil && w.Status.CannotCreate == "" {
		if complaint, err := r.env.Cluster.FailedCreate(ctx, w); err == nil && complaint != "" {
			failure.Detail += "; " + complaint
		}
	}
	entry := ledger.Entry{Workload: w.Ref, UID: w.UID, Attempt: r.tracker.Attempt, Failure: ledger.NewFailure(failure)}
	r.env.State.Enqueue(func(state *ledger.State) {
		state.Put(entry)
		// A dry run may clear this failure, and must not thereby let a full batch go.
		if failure.Cause == contract.StillStale {
			state.Doubt(entry.Attempt.Target)
		}
	})
	if err := r.env.State.Flush(ctx); err != nil && !errors.Is(err, context.Canceled) {
		r.env.Log.Warn().Err(err).Msg("failure not stored yet")
	}
	return gaveUp(&failure)
}
