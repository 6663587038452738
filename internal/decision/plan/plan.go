package plan

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// Plan is what a pass would do. A dry run prints it, and a real pass carries it out.
type Plan struct {
	// Steps holds the workloads in scope that have a reason, and those anywhere whose attempt still matters.
	Steps []*Step
	// Current holds the other workloads in scope.
	Current []fleet.Ref
	Pods    int
	// Failures lists the failed restarts that count against MAX_FAILURES.
	Failures []fleet.Ref
	// Unseen counts the restarts in flight in namespaces that could not be read.
	Unseen int
	// Settled lists the entries of the state that no longer matter.
	Settled  []fleet.Ref
	Warnings Warnings
}

// Plan judges every workload of the snapshot.
func (p *Planner) Plan(snapshot *fleet.Snapshot, now time.Time) *Plan {
	plan := &Plan{Warnings: Warnings{}}
	budgets := lo.GroupBy(snapshot.Budgets, func(b fleet.Budget) string { return b.Namespace })
	for _, w := range snapshot.Workloads {
		ns := snapshot.Namespaces[w.Namespace]
		if ns == nil || ns.Terminating || w.Deleting {
			continue
		}
		step := p.Judge(ns, w, budgets[w.Namespace], now)
		if step.InScope {
			plan.Pods += len(w.Live())
			plan.Warnings.about(step)
		}
		switch {
		case step.AttemptState != Clear, step.InScope && len(step.Reasons) > 0:
			plan.Steps = append(plan.Steps, step)
		case step.InScope:
			plan.Current = append(plan.Current, w.Ref)
		}
	}
	p.account(plan, snapshot, now)
	return plan
}

// account sorts the state's entries into those that count and those that are over. A pass reads the
// namespace of every entry, whatever its scope.
func (p *Planner) account(plan *Plan, snapshot *fleet.Snapshot, now time.Time) {
	states := map[fleet.Ref]AttemptState{}
	for _, step := range plan.Steps {
		if step.AttemptState != Clear {
			states[step.Workload.Ref] = step.AttemptState
		}
		if step.AttemptState == InProgress && p.alreadyFailed(step, now) {
			plan.Failures = append(plan.Failures, step.Workload.Ref)
		}
	}
	for _, e := range p.State.Entries {
		switch seen := !slices.Contains(snapshot.Forbidden, e.Workload.Namespace); {
		case seen && states[e.Workload] == Clear:
			plan.Settled = append(plan.Settled, e.Workload)
		case states[e.Workload] == Failing, !seen && e.Failure != nil && !e.Failure.Cleared:
			plan.Failures = append(plan.Failures, e.Workload)
		case !seen && e.Failure == nil && now.Sub(e.Attempt.At) < p.Settings.RolloutTimeout:
			plan.Unseen++
		}
	}
}
