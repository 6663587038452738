package pass

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
)

// evictAgain is how soon an eviction that was refused is asked for again.
const evictAgain = time.Second

// evict takes the next pod, if nothing speaks against it now. It returns when to look again, or that the flight is over.
func (f *flight) evict(ctx context.Context, s sighting) (wake time.Duration, over bool, err error) {
	hold, err := f.objection(ctx, s)
	if hold == nil && err == nil {
		err = f.lock.Evict(ctx, s.Evict)
		if err == nil {
			f.tracker.Evicted(s.Evict, f.client.Now())
			f.evictions++
			f.meshRecovered()
			f.log.Info().Stringer("workload", s.Workload.Ref).Str("pod", s.Evict.Name).Msg("pod evicted")
			return 0, false, nil
		}
	}
	if errors.Is(err, contract.ErrBudget) {
		hold = plan.BudgetHold(err.Error(), s.Workload.Namespace)
		err = nil
	} else if err != nil {
		hold, err = f.refusal(s.Step, err)
	}
	switch {
	case err != nil:
		return 0, true, err
	case hold.Cause == contract.MeshNotReady && f.timeLeft() > 0, hold.Cause == contract.DisruptionBudget && f.client.Now().Before(s.Recheck):
		f.await("an eviction: " + hold.Detail)
		return evictAgain, false, nil
	case f.tracker.Attempt.Method != ledger.Evict:
		// The rollout stays stuck on the pod, and that is a failure for a later pass to heal.
		s.Failure = &contract.Hold{Cause: contract.Timeout, Detail: s.Evict.Describe() + ", and was not evicted: " + hold.Detail, NextStep: hold.NextStep}
		return 0, true, f.fail(ctx, s)
	}
	f.abandon(hold)
	return 0, true, nil
}

// objection checks before each eviction what was checked before the first, since each is a disruption of its own.
func (f *flight) objection(ctx context.Context, s sighting) (*contract.Hold, error) {
	if f.evictions == 0 && f.step.Standing != plan.InFlight && f.waiting == "" {
		return nil, nil
	}
	if !s.InScope {
		return &contract.Hold{Cause: contract.Stopped, Detail: "its eviction is left to a pass that covers it", NextStep: laterPass}, nil
	}
	if attempt := f.tracker.Attempt; f.evictions == 0 && attempt.Method == ledger.Evict && !attempt.Mend {
		// Taking up another pass's evictions is a start, perhaps many hours later.
		if hold := cmp.Or(f.halt.Load(), s.WindowHold(f.settings.Window, f.client.Now())); hold != nil {
			return hold, nil
		}
	}
	if hold := f.survey.planner.MidwayHold(s.Step, f.client.Now()); hold != nil {
		return hold, nil
	}
	state, err := f.lock.State(ctx)
	if err != nil {
		return nil, err
	}
	if state.Paused != "" {
		return plan.PausedHold(state.Paused), nil
	}
	_, hold, err := f.preflight(f.survey, s.Step, func() (*fleet.Pod, error) { return f.follower.DryRun(ctx, s.Mesh) })
	return hold, err
}
