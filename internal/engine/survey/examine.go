package survey

import (
	"context"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Examination is all that the verdict on one workload rests on.
type Examination struct {
	Step     *plan.Step
	Verdicts []plan.Verdict
	Now      time.Time
	// DryRun is the pod of a dry run. It and DryRunFault are nil if none was asked for.
	DryRun      *fleet.Pod
	DryRunFault error
}

// Examine asks every guard and the dry run about one of a survey's workloads, stale or not.
func (v *Surveyor) Examine(ctx context.Context, s *Survey, w *fleet.Workload) (Examination, error) {
	planner := *s.Planner
	e := Examination{Now: v.Source.Now()}
	e.Step = planner.Examine(s.Snapshot.Namespaces[w.Namespace], w, s.Snapshot.Budgets, e.Now)
	steps := []*plan.Step{e.Step}
	// The survey fetched nodes and claims for the stale alone.
	if _, err := v.readPlacement(ctx, &Survey{Planner: &planner, Plan: &plan.Plan{Steps: steps}}); err != nil {
		return e, err
	}
	e.Verdicts = planner.Verdicts(e.Step, e.Now)
	if v.Settings.Preflight == settings.PreflightOff || w.StandIn {
		return e, nil
	}
	err := v.ensureDryRuns(ctx, s, steps)
	e.DryRun = v.dryRuns[w.Ref].pod
	e.DryRunFault = v.dryRuns[w.Ref].err
	return e, err
}
