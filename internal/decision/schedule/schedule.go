// Package schedule says which restart of a plan starts next, and how long they will all take. It takes the time, and does no I/O.
package schedule

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Holds overrides the plan's verdict on some steps, so that the plan itself never changes. A nil hold lets a step go.
type Holds map[*plan.Step]*contract.Hold

// Of returns what holds the step now, or nil.
func (h Holds) Of(step *plan.Step) *contract.Hold {
	if hold, overridden := h[step]; overridden {
		return hold
	}
	return step.Hold
}

// Schedule follows a plan's steps from pending, through in progress, to their end. It is for one goroutine's use.
type Schedule struct {
	settings            settings.Settings
	holds               Holds
	pending, inProgress []*plan.Step
	// unseen counts the restarts in progress in namespaces that could not be read.
	unseen   int
	failures []fleet.Ref
	stop     *contract.Hold
	proof    proof
	// stuck holds, for each mesh, a part of its control plane that failed or was deferred.
	stuck map[fleet.Mesh]*plan.Step
	// blockedWave is the step of the lowest wave that failed or was deferred.
	blockedWave *plan.Step
}

// New takes on the steps that nothing holds, and those that an earlier pass began. The schedule adds to holds
// each step that it will never start.
func New(p *plan.Plan, holds Holds, with settings.Settings, state ledger.State) *Schedule {
	s := &Schedule{
		settings: with, holds: holds, unseen: p.Unseen, failures: slices.Clone(p.Failures),
		proof: proof{targets: slices.Clone(state.Canaries)}, stuck: map[fleet.Mesh]*plan.Step{},
	}
	for _, step := range p.Steps {
		switch {
		case step.AttemptState == plan.InProgress:
			holds[step] = nil
			s.inProgress = append(s.inProgress, step)
		case !step.InScope || len(step.Reasons) == 0 && step.AttemptState != plan.Failing:
		case holds.Of(step) == nil:
			s.pending = append(s.pending, step)
		default:
			s.hold(step, holds.Of(step))
		}
	}
	slices.SortFunc(s.pending, order)
	if state.Paused != "" {
		s.Stop(plan.PausedHold(state.Paused))
	}
	return s
}

// InProgress returns the steps that have started and not finished.
func (s *Schedule) InProgress() []*plan.Step { return slices.Clone(s.inProgress) }

// Left counts the steps in scope that may yet start or are in progress. Those outside it only take up slots.
func (s *Schedule) Left() int {
	return len(s.pending) + lo.CountBy(s.inProgress, func(step *plan.Step) bool { return step.InScope })
}

// Next returns a step to start now. Without one, it returns when to ask again even if no restart has ended,
// or the zero time.
func (s *Schedule) Next(now time.Time) (step *plan.Step, wake time.Time) {
	s.Prune(now)
	if len(s.inProgress)+s.unseen < s.settings.Concurrency {
		wave := s.currentWave()
		if i := slices.IndexFunc(s.pending, func(step *plan.Step) bool { return s.admits(step, wave) }); i >= 0 {
			step = s.pending[i]
			s.pending = slices.Delete(s.pending, i, i+1)
			s.inProgress = append(s.inProgress, step)
			return step, time.Time{}
		}
	}
	if len(s.pending) > 0 && s.settings.Window.CanClose() {
		// Windows close on the minute.
		wake = now.Truncate(time.Minute).Add(time.Minute)
	}
	return nil, wake
}

// Finish frees a step's slot. Its hold is nil if it was restarted, or needed no restart after all.
// proved is set when a new pod was seen Ready and current.
func (s *Schedule) Finish(step *plan.Step, hold *contract.Hold, proved bool) {
	s.inProgress = slices.DeleteFunc(s.inProgress, func(other *plan.Step) bool { return other == step })
	s.failures = slices.DeleteFunc(s.failures, func(ref fleet.Ref) bool { return ref == step.Workload.Ref })
	if proved {
		s.proof.add(step)
	}
	if hold == nil {
		return
	}
	if hold.Cause.Result() == contract.Failed {
		s.failures = append(s.failures, step.Workload.Ref)
	}
	s.hold(step, hold)
}
