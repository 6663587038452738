package plan

import (
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/recipe"
	"github.com/remesh-dev/remesh/internal/decision/rollout"
)

// AttemptState is what has become of a workload's earlier attempt.
type AttemptState int

// The states of an attempt.
const (
	// Clear is a workload with no attempt that still matters.
	Clear AttemptState = iota
	// InProgress is an attempt that an earlier pass left under way.
	InProgress
	// Failing is a failed attempt that counts against MAX_FAILURES.
	Failing
	// Heal is a workload that an attempt broke, and whose target has changed since.
	Heal
	// Retry is a failed attempt that was cleared.
	Retry
)

func (p *Planner) attemptState(s *Step, now time.Time) (*ledger.Entry, AttemptState) {
	w := s.Workload
	entry := p.State.Entry(w.Ref)
	if entry == nil || entry.UID != w.UID {
		entry = recovered(s, now)
	}
	if entry == nil {
		return nil, Clear
	}
	// While the mesh is in doubt its target is unknown, not changed.
	changed := s.Doubt == nil && !entry.Attempt.Target.Same(s.Target)
	if entry.Failure != nil {
		return stateAfterFailure(s, entry, changed)
	}
	switch broken := w.Unready(); {
	case !wasPatched(entry, w):
		return nil, Clear
	case changed && broken != nil && broken.Trouble.Fatal && len(s.Reasons) > 0:
		return entry, Heal
	}
	return entry, InProgress
}

func stateAfterFailure(s *Step, entry *ledger.Entry, changed bool) (*ledger.Entry, AttemptState) {
	w := s.Workload
	attempt := entry.Attempt
	fresh := func(p *fleet.Pod) bool { return rollout.Fresh(attempt, p) }
	lingering := func(p *fleet.Pod) bool { return p.Terminating && !fresh(p) }
	well := w.Healthy() && !w.Rolling() && !slices.ContainsFunc(w.Pods, lingering)
	stalled := entry.Failure.Cause == contract.Crash || entry.Failure.Cause == contract.Timeout
	broken := !well && (stalled || slices.ContainsFunc(w.Live(), func(p *fleet.Pod) bool { return fresh(p) && !p.Ready }))
	// A proxy's settings are no part of the target, so taking one back shows only in the pods that got it.
	takenBack := stalled && s.Has(contract.ProxyConfig) && slices.Contains(attempt.Reasons, contract.ProxyConfig) && slices.ContainsFunc(s.Stale, fresh)
	// Nothing carries on with evictions after a replacement that was only slow has come up.
	cameUp := stalled && well && recipe.Of(attempt.Method).Evicts &&
		slices.ContainsFunc(w.Live(), func(p *fleet.Pod) bool { return fresh(p) && !slices.Contains(s.Stale, p) })
	changed = changed || takenBack
	switch {
	case optOut(s.Namespace, w) != "", len(s.Reasons) == 0 && (well || changed), changed && !broken, cameUp:
		return nil, Clear
	case changed:
		return entry, Heal
	case entry.Failure.Cleared:
		return entry, Retry
	}
	return entry, Failing
}

// alreadyFailed reports whether a restart in flight has failed already. It has to count from the start of a pass,
// or new ones would begin before its adoption could say so.
func (p *Planner) alreadyFailed(s *Step, now time.Time) bool {
	tracker := rollout.Tracker{Attempt: s.Entry.Attempt, Timeout: p.Settings.RolloutTimeout}
	return s.Target.Same(s.Entry.Attempt.Target) && tracker.Judge(s.Workload, s.Finding, false, now).Failure != nil
}

// wasPatched reports whether the entry's patch reached the workload. The entry is written first.
func wasPatched(entry *ledger.Entry, w *fleet.Workload) bool {
	last, _ := ledger.LastAttempt(w)
	return last.At.Equal(entry.Attempt.At) || w.Template.Stamp == entry.Attempt.Stamp()
}

// recovered finds an unfinished rollout from the workload's own record, for when the state was lost.
func recovered(s *Step, now time.Time) *ledger.Entry {
	w := s.Workload
	if w.Template.Stamp == "" || len(s.Reasons) == 0 || w.Healthy() && !w.Rolling() || optOut(s.Namespace, w) != "" {
		return nil
	}
	last, _ := ledger.LastAttempt(w)
	// Had the rollout ever finished, no pod from before it would be left.
	fromBefore := func(p *fleet.Pod) bool { return p.Stamp != w.Template.Stamp && !p.Created.After(last.At) }
	if w.Template.Stamp != last.Stamp() || len(last.Within(now)) == 0 || !slices.ContainsFunc(w.Pods, fromBefore) {
		return nil
	}
	return &ledger.Entry{Workload: w.Ref, UID: w.UID, Attempt: last}
}

// Provable reports whether a dry run that shows the cure would clear the step's failure. After a repeat
// that a dry run had vouched for, dry runs have been wrong about this workload, and a person has to look.
func (s *Step) Provable() bool {
	return s.AttemptState == Failing && s.Entry.Failure.Cause == contract.StillStale && !s.Entry.Attempt.Again &&
		len(s.Reasons) > 0 && s.Doubt == nil && s.ShowsCure()
}

// Repeats reports whether the step tries again what ended still-stale.
func (s *Step) Repeats() bool {
	return s.AttemptState == Retry && s.Entry.Failure.Cause == contract.StillStale
}
