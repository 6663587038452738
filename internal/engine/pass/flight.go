package pass

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/rollout"
	"github.com/remesh-dev/remesh/k8s"
)

// flight is one workload's restart: judge it again, dry-run it, patch it, and follow it to a verdict.
type flight struct {
	*round
	// step is the plan's, and belongs to the round's loop: a flight only reads it.
	step *plan.Step
	// lasting is the round's context, for the watches that flights share.
	lasting context.Context

	follower *k8s.Follower
	// trial is the pod of the last dry run.
	trial   *fleet.Pod
	tracker *rollout.Tracker
	landing landing
	waiting string
	// givesUp is when the flight stops waiting for the mesh.
	givesUp time.Time
	// evictions counts those of this flight.
	evictions int
}

func (f *flight) fly(ctx context.Context) landing {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &f.landing
	l.step = f.step
	l.round = f.survey.round
	l.target = f.step.Target
	l.row = describe(f.step)
	var err error
	if f.step.Standing == plan.InFlight {
		err = f.adopt(ctx)
	} else {
		err = f.depart(ctx)
	}
	if err == nil && l.begun {
		err = f.track(ctx)
	}
	if err != nil && ctx.Err() == nil && !l.begun {
		l.hold, err = f.refusal(f.step, err)
		l.final = err == nil
	}
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	l.err = err
	if err != nil {
		l.hold = stopHold(err)
		if l.begun {
			l.hold.Detail += "; its rollout is under way"
		}
	}
	return *l
}

// describe gives a workload's line in the summary, should its restart succeed.
func describe(step *plan.Step) contract.Workload {
	unheld := *step
	unheld.Hold = nil
	row := unheld.Report()
	row.Result = contract.Restarted
	return row
}

func (f *flight) follow(ctx context.Context) (err error) {
	f.follower, err = f.live.Follow(ctx, f.survey.reducer, f.step.Workload)
	return err
}

func (f *flight) adopt(ctx context.Context) error {
	attempt := f.step.Entry.Attempt
	f.tracker = &rollout.Tracker{Attempt: attempt, Generation: f.step.Workload.Generation, Timeout: f.settings.RolloutTimeout}
	f.landing.begun = true
	f.landing.target = attempt.Target
	f.log.Info().Stringer("workload", f.step.Workload.Ref).Str("begunBy", attempt.PassID).Msg("restart adopted")
	return f.follow(ctx)
}

// judgement is a step made from the cluster as it is now.
type judgement struct {
	*plan.Step
	// moved is set when the mesh's roots or issuer are no longer those that the survey found safe.
	moved bool
}

// judge decides on the workload again. Its Step is nil if the namespace is gone.
func (f *flight) judge(ctx context.Context, w *fleet.Workload) (judgement, error) {
	planner := *f.survey.planner
	meshes, err := f.meshes.get(ctx)
	if err != nil {
		return judgement{}, err
	}
	ns, budgets, err := f.surroundings.Of(f.lasting, w.Namespace)
	if errors.Is(err, contract.ErrForbidden) {
		// An account with rights in a few namespaces cannot watch namespaces.
		ns = f.step.Namespace
		budgets = f.step.Budgets
		err = nil
	}
	if err != nil || ns == nil || ns.Terminating {
		return judgement{}, err
	}
	planner.Meshes = meshes
	if f.settings.Deep && f.trial != nil {
		planner.Evidence.Drift = map[types.UID][]string{}
		addDrift(planner.Evidence.Drift, w, f.trial)
	}
	j := judgement{Step: planner.Judge(ns, w, budgets, f.client.Now())}
	if m := meshes.Get(j.Mesh); m != nil {
		j.moved = !m.Certificates().Same(f.survey.planner.Meshes.Get(j.Mesh).Certificates()) || j.Mesh == fleet.Linkerd && f.newIssuer.Load()
	}
	return j, nil
}

// await tells what the flight waits for, when that changes.
func (f *flight) await(what string) {
	if what == f.waiting || !f.step.InScope {
		return
	}
	f.waiting = what
	row := f.landing.row
	row.Result = ""
	f.tell(row, what)
	f.log.Debug().Stringer("workload", f.step.Workload.Ref).Str("waitingFor", what).Msg("waiting")
}
