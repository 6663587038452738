package restart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/rollout"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

// maxConflicts is how often a workload may change between its evaluation and its patch.
const maxConflicts = 8

const changedSincePlan = "it or its mesh changed after the plan was made"

var errPaused = errors.New("paused")

// start evaluates the workload until it may go, and patches it.
func (r *Restart) start(ctx context.Context) (Result, error) {
	if result, err := r.precheck(ctx); err != nil || result.Outcome != underWay {
		return result, err
	}
	if err := r.follow(ctx); err != nil {
		return Result{}, err
	}
	began := time.Now()
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 10, Cap: survey.LookAgain}
	for conflicts := 0; ; {
		meshChanged := r.env.Meshes.Changes()
		result, err := r.tryToStart(ctx)
		delay := backoff.Step()
		switch {
		case errors.Is(err, contract.ErrChanged) && conflicts < maxConflicts:
			conflicts++
			err = sleep(ctx, delay, r.follower.Changed(), nil)
		case err != nil:
		case result.HeldBy(contract.MeshNotReady) && r.meshTimeLeft() > 0:
			r.waitFor(ctx, "the mesh: "+result.Hold.Detail)
			err = sleep(ctx, min(delay, r.meshTimeLeft()), meshChanged, nil)
			r.env.Meshes.Expire()
		case result.HeldBy(contract.DisruptionBudget) && time.Since(began) < budgetLag && r.env.Admission.justUsed(r.step.Budgets):
			err = sleep(ctx, delay, nil, nil)
		default:
			return result, nil
		}
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return Result{}, err
		}
	}
}

// precheck spares the requests for a workload whose mesh has changed, or is past waiting for.
func (r *Restart) precheck(ctx context.Context) (Result, error) {
	e, err := r.evaluate(ctx, r.step.Workload)
	switch {
	case err != nil, e.step == nil:
		return Result{Outcome: NotNeeded}, err
	case e.meshNotReady() && r.meshTimeLeft() <= 0:
		return gaveUp(e.step.Hold), nil
	case !e.meshNotReady() && e.needsReplan(r.step):
		return replan(changedSincePlan), nil
	}
	return Result{}, nil
}

// tryToStart is one try: the guards, the dry run, the patch.
func (r *Restart) tryToStart(ctx context.Context) (Result, error) {
	e, err := r.evaluateWithProbes(ctx)
	switch {
	case err != nil, e.step == nil:
		return Result{Outcome: NotNeeded}, err
	case e.meshNotReady():
		return gaveUp(e.step.Hold), nil
	case e.needsReplan(r.step):
		return replan(changedSincePlan), nil
	case len(e.step.Reasons) == 0, !e.step.InScope:
		return Result{Outcome: NotNeeded}, nil
	case e.step.Hold != nil:
		return held(e.step.Hold), nil
	}
	pod, hold, err := r.preflight(ctx, e.step)
	r.dryRun = pod
	if hold != nil && hold.Cause == contract.RolloutInProgress {
		// The dry run found its namespace going, which the next evaluation will see.
		return Result{}, contract.ErrChanged
	}
	if hold != nil || err != nil {
		return gaveUp(hold), err
	}
	hold, err = r.patch(ctx, e.step)
	if errors.Is(err, contract.ErrWebhook) {
		// A webhook on workloads is no part of the mesh, and is not waited for.
		return Result{}, fmt.Errorf("%w: a webhook that checks the patch does not answer", contract.ErrRejected)
	}
	if hold != nil {
		return held(hold), nil
	}
	return Result{}, err
}

// evaluateWithProbes asks the proxies again where their certificates are the reason: they may have renewed since.
func (r *Restart) evaluateWithProbes(ctx context.Context) (evaluation, error) {
	e, err := r.evaluate(ctx, r.follower.Workload())
	if err != nil || e.step == nil {
		return e, err
	}
	tooEarly := r.env.Planner.NotBefore(e.step).Sub(r.env.Cluster.Now())
	if tooEarly <= 0 && !e.step.Has(contract.CertExpired, contract.IssuerRotated, contract.CertRotated) {
		return e, nil
	}
	if err := sleep(ctx, min(tooEarly, 2*time.Second), nil, nil); err != nil {
		return e, err
	}
	if !e.step.ShowsCure() || e.step.Expect.Anchors == nil {
		r.env.Prober.Probe(ctx, e.step.Stale, 5*time.Second)
	}
	return r.evaluate(ctx, r.follower.Workload())
}

// patch writes the entry in the state first, so that a pass that dies in between leaves no rollout uncounted.
func (r *Restart) patch(ctx context.Context, step *plan.Step) (hold *contract.Hold, err error) {
	if halt := r.env.Admission.Halt.Load(); halt != nil {
		return halt, nil
	}
	attempt := step.Attempt(r.env.PassID, r.env.Cluster.Now())
	attempt.Again = step.Repeats() && r.dryRun != nil
	err = r.env.State.Write(ctx, func(state *ledger.State) error {
		if state.Paused != "" {
			hold = plan.PausedHold(state.Paused)
			return errPaused
		}
		state.Put(ledger.Entry{Workload: step.Workload.Ref, UID: step.Workload.UID, Attempt: attempt})
		return nil
	})
	if hold != nil {
		return hold, nil
	}
	if err != nil {
		return nil, err
	}
	if closed := step.WindowHold(r.settings().Window, r.env.Cluster.Now()); closed != nil {
		r.takeEntryBack()
		return closed, nil
	}
	generation, err := r.follower.Patch(ctx, attempt)
	if err != nil {
		// Without an answer the entry stays, and the next pass sees whether the patch arrived.
		if ctx.Err() == nil && !errors.Is(err, contract.ErrUnreachable) {
			r.takeEntryBack()
		}
		return nil, err
	}
	r.tracker = &rollout.Tracker{Attempt: attempt, Generation: generation, Timeout: r.settings().RolloutTimeout}
	r.row = step.Row(contract.Restarted)
	r.meshRecovered()
	LogRow(r.env.Log.Info(), r.row).Str("method", string(attempt.Method)).Msg("restarting")
	return nil, nil
}

// takeEntryBack leaves in the state only the failure that was there before, if one was.
func (r *Restart) takeEntryBack() {
	ref := r.step.Workload.Ref
	earlier := r.step.Entry
	r.env.State.Enqueue(func(state *ledger.State) {
		state.Drop(ref)
		if earlier != nil && earlier.Failure != nil {
			state.Put(*earlier)
		}
	})
}

func (r *Restart) meshTimeLeft() time.Duration {
	if r.meshDeadline.IsZero() {
		deadline, first := r.env.Admission.meshDeadline(r.step.Mesh, r.settings().ReadyTimeout)
		r.meshDeadline = deadline
		if first {
			r.env.Log.Info().Str("mesh", string(r.step.Mesh)).Stringer("for", r.settings().ReadyTimeout).Msg("waiting for the mesh")
		}
	}
	return time.Until(r.meshDeadline)
}

func (r *Restart) meshRecovered() {
	r.env.Admission.meshRecovered(r.step.Mesh)
	r.meshDeadline = time.Time{}
}
