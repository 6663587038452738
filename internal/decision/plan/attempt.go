package plan

import (
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/window"
)

// Attempt returns the record of a restart that begins now.
func (s *Step) Attempt(passID string, now time.Time) ledger.Attempt {
	last, _ := ledger.LastAttempt(s.Workload)
	a := ledger.Attempt{
		Version: ledger.Version, At: now.UTC(), PassID: passID, Target: s.Target, Reasons: s.Reasons, From: s.From, Method: s.Recipe.Method,
		Mend: s.Urgent || s.AttemptState != Clear, Earlier: last.Within(now),
	}
	if !s.Recipe.MarksPods() {
		a.At = a.At.Truncate(time.Second)
	}
	return a
}

// NotBefore is the time from which new pods can be told from old ones by their age, which is in whole seconds.
func (p *Planner) NotBefore(s *Step) time.Time {
	var marks []time.Time
	if s.Has(contract.Force) {
		marks = append(marks, p.Evidence.Forced(s.Namespace, s.Workload, s.Mesh))
	}
	if s.Expect.Anchors == nil || s.Expect.ControlPlane {
		marks = append(marks, p.Evidence.Trust[s.Mesh].Verdict.Memory.Changed)
	}
	if !s.Recipe.MarksPods() {
		for _, pod := range s.Workload.Pods {
			marks = append(marks, pod.Created)
		}
	}
	if len(marks) == 0 || len(s.Reasons) == 0 {
		return time.Time{}
	}
	return slices.MaxFunc(marks, time.Time.Compare).Truncate(time.Second).Add(time.Second)
}

// FitsIn reports whether the place that the schedule gave an earlier judgement of the workload is still right.
func (s *Step) FitsIn(planned *Step) bool {
	known := func(b fleet.Budget) bool {
		return slices.ContainsFunc(planned.Budgets, func(o fleet.Budget) bool { return o.Name == b.Name })
	}
	// A step that went ahead of its wave because it was urgent must still be so.
	return s.Wave == planned.Wave && (s.IgnoresWaves() || !planned.IgnoresWaves()) && !slices.ContainsFunc(s.Budgets, func(b fleet.Budget) bool { return !known(b) })
}

// WindowHold returns the hold of a window that is closed for this step, or nil.
func (s *Step) WindowHold(schedule window.Schedule, now time.Time) *contract.Hold {
	if s.Waives(contract.Window) {
		return nil
	}
	return ClosedWindow(schedule, now)
}

// MidwayHold returns what stops a workload's evictions once they have begun: an opt-out, a pause, or a mesh that is
// no longer safe to join. The guards about its own state would only object to the restart itself.
func (p *Planner) MidwayHold(s *Step, now time.Time) *contract.Hold {
	for _, check := range []func(subject) *contract.Hold{optedOut, paused, doubtfulInjection, unmesh, trustUnsafe} {
		if hold := check(subject{Step: s, planner: p, now: now}); hold != nil && !s.waives(hold) {
			return hold
		}
	}
	return nil
}
