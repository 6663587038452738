package plan

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Queue says which step of a plan starts next. It sets the Hold of each step that never will.
type Queue struct {
	settings        settings.Settings
	pending, flying []*Step
	unseen          int
	failures        []fleet.Ref
	stop            *contract.Hold

	verified []ledger.Target
	// cured holds the reasons of perPass for which this pass has seen a restart work.
	cured map[meshReason]bool
	// stuck holds, for each mesh, a part of its control plane that failed or was deferred.
	stuck map[fleet.Mesh]*Step
	// barrier is the step of the lowest wave that failed or was deferred.
	barrier *Step
}

// NewQueue takes on the plan's steps that have no hold, and counts those in flight already.
func NewQueue(p *Plan, s settings.Settings, state ledger.State) *Queue {
	q := &Queue{
		settings: s, unseen: p.Unseen, failures: slices.Clone(p.Failures),
		verified: slices.Clone(state.Canaries), cured: map[meshReason]bool{}, stuck: map[fleet.Mesh]*Step{},
	}
	for _, step := range p.Steps {
		switch {
		case step.Standing == InFlight:
			step.Hold, q.flying = nil, append(q.flying, step)
		case !step.InScope || len(step.Reasons) == 0 && step.Standing != Failing:
		case step.Hold == nil:
			q.pending = append(q.pending, step)
		default:
			q.leave(step, step.Hold)
		}
	}
	slices.SortFunc(q.pending, order)
	if state.Paused != "" {
		q.Stop(PausedHold(state.Paused))
	}
	return q
}

// PausedHold defers a restart to the stop switch.
func PausedHold(since string) *contract.Hold {
	return hold(contract.Stopped, "remesh was paused at "+since, "remesh resume")
}

// Flying returns the steps in flight.
func (q *Queue) Flying() []*Step { return slices.Clone(q.flying) }

// Pending counts the steps that may yet start.
func (q *Queue) Pending() int { return len(q.pending) }

// Stop starts nothing more, and defers what is left with the hold.
func (q *Queue) Stop(hold *contract.Hold) {
	if q.stop == nil {
		q.stop = hold
	}
}

// Next returns a step to start now, or nil.
func (q *Queue) Next(now time.Time) *Step {
	q.Prune(now)
	if len(q.flying)+q.unseen >= q.settings.Concurrency {
		return nil
	}
	front := q.front()
	for i, step := range q.pending {
		if front.admits(step) && q.free(step) && q.mayTry(step, front) {
			q.pending = slices.Delete(q.pending, i, i+1)
			q.flying = append(q.flying, step)
			return step
		}
	}
	return nil
}

// Finish frees a step's slot. Its hold is nil if it was restarted, or needed no restart after all.
// proved is set when a new pod was seen Ready and current.
func (q *Queue) Finish(step *Step, hold *contract.Hold, proved bool) {
	q.flying = slices.DeleteFunc(q.flying, func(s *Step) bool { return s == step })
	q.failures = slices.DeleteFunc(q.failures, func(ref fleet.Ref) bool { return ref == step.Workload.Ref })
	if proved {
		if !slices.ContainsFunc(q.verified, step.Target.Same) {
			q.verified = append(q.verified, step.Target)
		}
		for _, reason := range step.Reasons {
			q.cured[meshReason{step.Mesh, reason}] = true
		}
	}
	if hold == nil {
		return
	}
	if hold.Cause.Result() == contract.Failed {
		q.failures = append(q.failures, step.Workload.Ref)
	}
	q.leave(step, hold)
}

// leave gives a step its hold. Blocked and skipped members end a wave; failed and deferred ones keep it open.
func (q *Queue) leave(step *Step, hold *contract.Hold) {
	step.Hold = hold
	if result := hold.Cause.Result(); !step.InScope || result != contract.Failed && result != contract.Deferred {
		return
	}
	if q.barrier == nil || step.Wave < q.barrier.Wave {
		q.barrier = step
	}
	if step.Expect.ControlPlane && q.stuck[step.Mesh] == nil {
		q.stuck[step.Mesh] = step
	}
}

// Prune takes out the steps that cannot start in this pass, whatever those in flight do.
func (q *Queue) Prune(now time.Time) {
	everyone := q.Halt()
	closed := windowHold(q.settings.Window, now)
	if everyone == nil && closed == nil && q.barrier == nil {
		return
	}
	q.pending = slices.DeleteFunc(q.pending, func(step *Step) bool {
		switch {
		case everyone != nil:
			q.leave(step, everyone)
		case closed != nil && !step.Waives(contract.Window):
			q.leave(step, closed)
		case step.Expect.ControlPlane && q.stuck[step.Mesh] != nil:
			other := q.stuck[step.Mesh]
			q.leave(step, mesh.NotReadyHold(fmt.Sprintf("the control plane restarts one part at a time, and %s is held by %s", other.Workload.Ref, other.Hold.Cause)))
		case q.barrier != nil && step.Wave > q.barrier.Wave && !step.ignoresWaves():
			q.leave(step, hold(contract.Wave,
				fmt.Sprintf("wave %d is not done: %s is held by %s", q.barrier.Wave, q.barrier.Workload.Ref, q.barrier.Hold.Cause),
				"See to that workload, or skip it; a later pass will go on."))
		default:
			return false
		}
		return true
	})
}

// Halt returns the hold that keeps every restart from starting, or nil.
func (q *Queue) Halt() *contract.Hold {
	switch {
	case q.stop != nil:
		return q.stop
	case len(q.failures) >= q.settings.MaxFailures:
		names := make([]string, len(q.failures))
		for i, ref := range q.failures {
			names[i] = ref.String()
		}
		return hold(contract.Halted, fmt.Sprintf("%s reached MAX_FAILURES: %s", words.Count(len(names), "failed restart"), words.Join(names, 3)),
			"Mend them or roll the mesh back, and a later pass will go on. To go on regardless: remesh resume")
	case q.unseen >= q.settings.Concurrency:
		return hold(contract.RolloutInProgress, "restarts in namespaces that this pass cannot read take every slot", "A later pass will go on.")
	}
	return nil
}

func (s *Step) ignoresWaves() bool { return s.Expect.ControlPlane || s.Waives(contract.Wave) }

// front is what the steps that are not done yet make others wait for.
type front struct {
	wave int
	// quiet is set while the wave has a step to start that is not exposed.
	quiet bool
	// leaders holds, for each mesh, the control-plane step whose turn it is.
	leaders map[fleet.Mesh]*Step
}

func (q *Queue) front() front {
	f := front{wave: math.MaxInt, leaders: map[fleet.Mesh]*Step{}}
	for _, steps := range [][]*Step{q.flying, q.pending} {
		for _, step := range steps {
			if step.InScope {
				f.wave = min(f.wave, step.Wave)
			}
			if step.Expect.ControlPlane && f.leaders[step.Mesh] == nil {
				f.leaders[step.Mesh] = step
			}
		}
	}
	f.quiet = slices.ContainsFunc(q.pending, func(s *Step) bool { return s.Wave == f.wave && !s.Exposed() })
	return f
}

func (f front) admits(step *Step) bool {
	if leader := f.leaders[step.Mesh]; leader != nil {
		return step == leader
	}
	return step.ignoresWaves() || step.Wave == f.wave && (!step.Exposed() || !f.quiet)
}

func (q *Queue) free(step *Step) bool {
	return !slices.ContainsFunc(q.flying, func(other *Step) bool { return conflicts(step, other) })
}
