// Package restart carries out one workload's restart: it judges the workload again, dry-runs a pod, patches
// it, and follows its pods to a result.
package restart

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/rollout"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Restart is one workload's restart, for one goroutine's use.
type Restart struct {
	env  *Env
	step *plan.Step

	follower Follower
	// tracker is nil until the workload is patched.
	tracker *rollout.Tracker
	// dryRun is the pod of the last dry run before the patch, if that agreed with the rules.
	dryRun    *fleet.Pod
	evictions int
	// meshDeadline ends the wait for the mesh, and readyAt began the one for the new pods' certificates.
	meshDeadline, readyAt time.Time

	row        contract.Workload
	waitingFor string
	warnings   []string
	denied     error
}

// New prepares the restart of a step of the plan.
func New(env *Env, step *plan.Step) *Restart {
	return &Restart{env: env, step: step, row: step.Row(contract.Restarted)}
}

// Run carries the restart out. If the context ends, a rollout that has begun is left to the next pass.
func (r *Restart) Run(ctx context.Context) Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result, err := r.run(ctx)
	if err != nil {
		result = Result{Outcome: Interrupted, Err: cmp.Or(context.Cause(ctx), err)}
		result.Hold = StopHold(result.Err)
	}
	result.Begun = r.tracker != nil && result.Outcome != NotNeeded
	if err != nil && result.Begun {
		result.Hold.Detail += "; its rollout is under way"
	}
	result.Target = r.step.Target
	if r.step.AttemptState == plan.InProgress {
		result.Target = r.step.Entry.Attempt.Target
	}
	result.Row = r.row
	result.Warnings = r.warnings
	result.Denied = r.denied
	return result
}

func (r *Restart) run(ctx context.Context) (Result, error) {
	if r.step.AttemptState == plan.InProgress {
		return r.adopt(ctx)
	}
	result, err := r.start(ctx)
	if err != nil && ctx.Err() == nil {
		hold, err := r.note(r.step.Refused(err))
		return gaveUp(hold), err
	}
	if err != nil || result.Outcome != underWay {
		return result, err
	}
	return r.track(ctx)
}

// adopt follows a restart that an earlier pass began.
func (r *Restart) adopt(ctx context.Context) (Result, error) {
	attempt := r.step.Entry.Attempt
	r.tracker = &rollout.Tracker{Attempt: attempt, Generation: r.step.Workload.Generation, Timeout: r.settings().RolloutTimeout}
	r.env.Log.Info().Stringer("workload", r.step.Workload.Ref).Str("begunBy", attempt.PassID).Msg("restart adopted")
	if err := r.follow(ctx); err != nil {
		return Result{}, err
	}
	return r.track(ctx)
}

func (r *Restart) settings() *settings.Settings { return &r.env.Planner.Settings }

func (r *Restart) follow(ctx context.Context) (err error) {
	r.follower, err = r.env.Cluster.Follow(ctx, r.step.Workload)
	return err
}

// note keeps for the result what an answer of the cluster says beside its hold.
func (r *Restart) note(answer plan.Answer, err error) (*contract.Hold, error) {
	if answer.Warning != "" && !slices.Contains(r.warnings, answer.Warning) {
		r.warnings = append(r.warnings, answer.Warning)
	}
	r.denied = cmp.Or(answer.Denied, r.denied)
	return answer.Hold, err
}

// waitFor tells what the restart waits for, when that changes.
func (r *Restart) waitFor(ctx context.Context, what string) {
	if what == r.waitingFor || !r.step.InScope {
		return
	}
	r.waitingFor = what
	row := r.row
	row.Result = ""
	select {
	case r.env.Waiting <- contract.Progress{Workload: row, Waiting: what}:
	case <-ctx.Done():
	}
	r.env.Log.Debug().Stringer("workload", r.step.Workload.Ref).Str("waitingFor", what).Msg("waiting")
}

// sleep waits until the time has passed, a channel receives, or the context ends, whose error it returns.
func sleep(ctx context.Context, d time.Duration, a, b <-chan struct{}) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
	case <-a:
	case <-b:
	}
	return nil
}
