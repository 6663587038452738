package pass

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/rollout"
)

const (
	// maxConflicts is how often a workload may change between its judgement and its patch.
	maxConflicts = 8
	// budgetLag is how long a budget's status may trail the restart that has just finished under it.
	budgetLag = 3 * time.Second
)

var errPaused = errors.New("paused")

// depart judges the workload again until it may go, and patches it. It leaves a hold in the landing if it may not.
func (f *flight) depart(ctx context.Context) error {
	if skip, err := f.hopeless(ctx); skip || err != nil {
		return err
	}
	if err := f.follow(ctx); err != nil {
		return err
	}
	began := time.Now()
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 10, Cap: lookAgain}
	for conflicts := 0; ; {
		changed := f.meshes.changes()
		err := f.attempt(ctx)
		delay := backoff.Step()
		switch hold := f.landing.hold; {
		case errors.Is(err, contract.ErrChanged) && conflicts < maxConflicts:
			conflicts++
			pause(ctx, delay, f.follower.Changed, nil)
		case err != nil:
			return err
		case hold != nil && hold.Cause == contract.MeshNotReady && f.timeLeft() > 0:
			f.await("the mesh: " + hold.Detail)
			pause(ctx, min(delay, f.timeLeft()), changed, nil)
			f.meshes.setStale(true)
		case hold != nil && hold.Cause == contract.DisruptionBudget && time.Since(began) < budgetLag && f.sharesBudget():
			pause(ctx, delay, nil, nil)
		default:
			f.landing.final = f.landing.final || hold != nil && hold.Cause == contract.MeshNotReady
			if f.landing.begun {
				f.meshRecovered()
			}
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// hopeless spares the requests for a workload whose mesh has changed, or is past waiting for.
func (f *flight) hopeless(ctx context.Context) (bool, error) {
	j, err := f.judge(ctx, f.step.Workload)
	if err != nil || j.Step == nil {
		return true, err
	}
	if j.Hold != nil && j.Hold.Cause == contract.MeshNotReady {
		if f.timeLeft() > 0 {
			return false, nil
		}
		f.landing.hold = j.Hold
		f.landing.final = true
		return true, nil
	}
	return f.outdated(j), nil
}

// outdated sends the step back to be planned again if the queue's decisions about it no longer hold.
func (f *flight) outdated(j judgement) bool {
	if !j.moved && j.Target.Same(f.step.Target) && (len(j.Reasons) == 0 || j.Hold != nil || j.FitsIn(f.step)) {
		return false
	}
	f.landing.replan = true
	f.landing.hold = &contract.Hold{Cause: contract.TimeBudget, Detail: "it or its mesh changed after the plan was made", NextStep: laterPass}
	return true
}

// attempt is one try: the rules, the dry run, the entry in the state, the patch.
func (f *flight) attempt(ctx context.Context) (err error) {
	f.landing.hold = nil
	f.landing.final = false
	j, err := f.rejudge(ctx)
	switch {
	case err != nil, j.Step == nil:
		return err
	case j.Hold != nil && j.Hold.Cause == contract.MeshNotReady:
		f.landing.hold = j.Hold
		return nil
	case f.outdated(j), len(j.Reasons) == 0, !j.InScope:
		return nil
	case j.Hold != nil:
		f.landing.hold = j.Hold
		return nil
	}
	f.trial, f.landing.hold, err = f.preflight(f.survey, j.Step, func() (*fleet.Pod, error) { return f.follower.DryRun(ctx, j.Mesh) })
	if hold := f.landing.hold; hold != nil && hold.Cause == contract.RolloutInProgress {
		// The dry run found its namespace going, which the next judgement will see.
		return contract.ErrChanged
	}
	if f.landing.hold != nil || err != nil {
		f.landing.final = true
		return err
	}
	if err := f.begin(ctx, j.Step); !errors.Is(err, contract.ErrWebhook) {
		return err
	}
	// A webhook on workloads is no part of the mesh, and is not waited for.
	return fmt.Errorf("%w: a webhook that checks the patch does not answer", contract.ErrRejected)
}

// rejudge also asks the proxies again where their certificates are the reason: they may have renewed since.
func (f *flight) rejudge(ctx context.Context) (judgement, error) {
	w := f.follower.Workload()
	if w == nil {
		return judgement{}, nil
	}
	j, err := f.judge(ctx, w)
	if err != nil || j.Step == nil {
		return j, err
	}
	if delay := f.survey.planner.NotBefore(j.Step).Sub(f.client.Now()); delay > 0 {
		pause(ctx, min(delay, 2*time.Second), nil, nil)
	} else if !j.Has(contract.CertExpired, contract.IssuerRotated, contract.CertRotated) {
		return j, nil
	}
	if !j.ShowsCure() || j.Expect.Anchors == nil {
		f.prober.Probe(ctx, j.Stale, 5*time.Second)
	}
	w = f.follower.Workload()
	if w == nil {
		return judgement{}, nil
	}
	return f.judge(ctx, w)
}

// begin writes the entry before the patch, so that a pass that dies in between leaves no rollout uncounted.
func (f *flight) begin(ctx context.Context, step *plan.Step) error {
	w := step.Workload
	now := f.client.Now()
	f.landing.hold = f.halt.Load()
	if f.landing.hold != nil {
		return nil
	}
	entry := ledger.Entry{Workload: w.Ref, UID: w.UID, Attempt: step.Attempt(f.id, now)}
	entry.Attempt.Again = step.Repeats() && f.trial != nil
	err := f.book.write(ctx, func(state *ledger.State) error {
		if state.Paused != "" {
			f.landing.hold = plan.PausedHold(state.Paused)
			return errPaused
		}
		state.Put(entry)
		return nil
	})
	if errors.Is(err, errPaused) {
		return nil
	}
	if err != nil {
		return err
	}
	var generation int64
	f.landing.hold = step.WindowHold(f.settings.Window, f.client.Now())
	if f.landing.hold == nil {
		generation, err = f.lock.Restart(ctx, f.follower, entry.Attempt)
	}
	if err == nil && f.landing.hold == nil {
		f.tracker = &rollout.Tracker{Attempt: entry.Attempt, Generation: generation, Timeout: f.settings.RolloutTimeout}
		f.landing.begun = true
		f.landing.row = describe(step)
		logStart(f.log, f.landing.row, entry.Attempt.Method)
	} else if ctx.Err() == nil && !errors.Is(err, contract.ErrUnreachable) {
		// Without an answer the entry stays, and the next pass sees whether the patch landed.
		f.book.later(func(state *ledger.State) { restore(state, w.Ref, f.step.Entry) })
	}
	return err
}

func restore(state *ledger.State, ref fleet.Ref, earlier *ledger.Entry) {
	state.Drop(ref)
	if earlier != nil && earlier.Failure != nil {
		state.Put(*earlier)
	}
}
