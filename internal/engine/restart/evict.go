package restart

import (
	"cmp"
	"context"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/recipe"
)

// evictAgain is how soon an eviction that was refused is asked for again.
const evictAgain = time.Second

// evict takes the next pod, if nothing speaks against it now.
func (r *Restart) evict(ctx context.Context, o observation) (result Result, wake time.Duration, err error) {
	pod := o.status.Evict
	hold, err := r.evictionHold(ctx, o.step)
	if hold == nil && err == nil {
		err = r.env.Cluster.Evict(ctx, pod)
	}
	if err != nil {
		hold, err = r.note(o.step.Refused(err))
	}
	switch {
	case err != nil:
		return Result{}, 0, err
	case hold == nil:
		r.tracker.Evicted(pod, r.env.Cluster.Now())
		r.evictions++
		r.meshRecovered()
		r.env.Log.Info().Stringer("workload", r.step.Workload.Ref).Str("pod", pod.Name).Msg("pod evicted")
		return Result{}, 0, nil
	case hold.Cause == contract.MeshNotReady && r.meshTimeLeft() > 0,
		hold.Cause == contract.DisruptionBudget && r.env.Cluster.Now().Before(o.status.Recheck):
		r.waitFor(ctx, "an eviction: "+hold.Detail)
		return Result{}, evictAgain, nil
	case !recipe.Of(r.tracker.Attempt.Method).Evicts:
		// The rollout stays stuck on the pod, and that is a failure for a later pass to heal.
		stuck := contract.Hold{Cause: contract.Timeout, Detail: pod.Describe() + ", and was not evicted: " + hold.Detail, NextStep: hold.NextStep}
		return r.fail(ctx, o.step.Workload, stuck), 0, nil
	}
	r.dropEntry()
	return gaveUp(hold), 0, nil
}

// evictionHold checks before each eviction what was checked before the patch, since each is a disruption of its own.
func (r *Restart) evictionHold(ctx context.Context, step *plan.Step) (*contract.Hold, error) {
	if r.evictions == 0 && r.step.AttemptState != plan.InProgress && r.waitingFor == "" {
		return nil, nil
	}
	if !step.InScope {
		return contract.Postpone(contract.Stopped, "its eviction is left to a pass that covers it"), nil
	}
	now := r.env.Cluster.Now()
	if attempt := r.tracker.Attempt; r.evictions == 0 && recipe.Of(attempt.Method).Evicts && !attempt.Mend {
		// Taking up another pass's evictions is a start, perhaps many hours later.
		if hold := cmp.Or(r.env.Admission.Halt.Load(), step.WindowHold(r.settings().Window, now)); hold != nil {
			return hold, nil
		}
	}
	if hold := r.env.Planner.MidwayHold(step, now); hold != nil {
		return hold, nil
	}
	state, err := r.env.State.Read(ctx)
	if err != nil {
		return nil, err
	}
	if state.Paused != "" {
		return plan.PausedHold(state.Paused), nil
	}
	_, hold, err := r.preflight(ctx, step)
	return hold, err
}
