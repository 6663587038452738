package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/plan"
)

// These rules take a step out of the schedule, and leave it to a later pass.

// Stop starts nothing more, and defers what is left with the hold.
func (s *Schedule) Stop(hold *contract.Hold) { s.stop = cmp.Or(s.stop, hold) }

// Halt returns the hold that keeps every restart from starting, or nil.
func (s *Schedule) Halt() *contract.Hold {
	switch {
	case s.stop != nil:
		return s.stop
	case len(s.failures) >= s.settings.MaxFailures:
		return &contract.Hold{
			Cause:    contract.Halted,
			Detail:   fmt.Sprintf("%s reached REMESH_MAX_FAILURES: %s", words.Count(len(s.failures), "failed restart"), fleet.Names(s.failures)),
			NextStep: "Fix them or roll the mesh back, and a later pass will go on. To go on regardless: remesh resume",
		}
	case s.unseen >= s.settings.Concurrency:
		return contract.Postpone(contract.RolloutInProgress, "restarts in namespaces that this pass cannot read use up REMESH_CONCURRENCY")
	}
	return nil
}

// Prune takes out the steps that cannot start in this pass, whatever those in progress do.
func (s *Schedule) Prune(now time.Time) {
	halt := s.Halt()
	closed := plan.ClosedWindow(s.settings.Window, now)
	if halt == nil && closed == nil && s.blockedWave == nil {
		return
	}
	s.pending = slices.DeleteFunc(s.pending, func(step *plan.Step) bool {
		hold := halt
		if hold == nil {
			hold = s.deferral(step, closed)
		}
		if hold != nil {
			s.hold(step, hold)
		}
		return hold != nil
	})
}

func (s *Schedule) deferral(step *plan.Step, closedWindow *contract.Hold) *contract.Hold {
	stuck := s.stuck[step.Mesh]
	blocked := s.blockedWave
	switch {
	case closedWindow != nil && !step.Waives(contract.Window):
		return closedWindow
	case stuck != nil && step.Expect.ControlPlane:
		return mesh.NotReadyHold(fmt.Sprintf("the control plane restarts one part at a time, and %s is held by %s", stuck.Workload.Describe(), s.holds[stuck].Cause))
	case blocked != nil && step.Wave > blocked.Wave && !step.IgnoresWaves():
		return &contract.Hold{
			Cause:    contract.Wave,
			Detail:   fmt.Sprintf("wave %d is not done: %s is held by %s", blocked.Wave, blocked.Workload.Describe(), s.holds[blocked].Cause),
			NextStep: "Deal with that workload, or annotate it with remesh.dev/skip=true; a later pass will go on.",
		}
	}
	return nil
}

// hold notes why a step is left. One that failed or was deferred holds up later waves; a blocked or skipped one does not.
func (s *Schedule) hold(step *plan.Step, hold *contract.Hold) {
	s.holds[step] = hold
	if result := hold.Cause.Result(); !step.InScope || result != contract.Failed && result != contract.Deferred {
		return
	}
	if s.blockedWave == nil || step.Wave < s.blockedWave.Wave {
		s.blockedWave = step
	}
	if step.Expect.ControlPlane && s.stuck[step.Mesh] == nil {
		s.stuck[step.Mesh] = step
	}
}
