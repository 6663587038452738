package pass

import (
	"cmp"
	"context"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/schedule"
)

// forecast works out what a pass would do, and stores nothing.
func (p *Pass) forecast(ctx context.Context) error {
	r, err := p.newRound(ctx)
	if err != nil {
		return err
	}
	var ready []*plan.Step
	for _, step := range r.survey.Plan.Steps {
		switch {
		case step.Hold != nil:
		case p.unserved != "":
			r.holds[step] = mesh.NotReadyHold(p.unserved)
		case step.InScope && step.AttemptState != plan.InProgress && len(step.Reasons) > 0:
			ready = append(ready, step)
		}
	}
	err = p.surveyor.Preflight(ctx, r.survey, ready, func(step *plan.Step, answer plan.Answer) {
		r.holds[step] = answer.Hold
		p.warn(answer.Warning)
		p.denied = cmp.Or(answer.Denied, p.denied)
	})
	if err != nil {
		return err
	}
	order := schedule.New(r.survey.Plan, r.holds, p.settings, r.survey.Planner.State)
	order.Prune(p.cluster.Source.Now())
	for _, step := range order.InProgress() {
		r.holds[step] = &contract.Hold{
			Cause: contract.RolloutInProgress, Detail: "an earlier pass began its restart", NextStep: "The next pass follows it to its end.",
		}
	}
	r.forecast = order.Forecast()
	p.last = r
	return nil
}

// confirm shows the plan to whoever asked to see it first.
func (p *Pass) confirm(ctx context.Context) (agreed bool, err error) {
	if p.request.Confirm == nil {
		return true, nil
	}
	if err := p.forecast(ctx); err != nil {
		return false, err
	}
	preview := p.summary()
	preview.DryRun = true
	if preview.Counts.Planned > 0 && !p.request.Confirm(preview) {
		p.request.DryRun = true
		return false, nil
	}
	p.last = nil
	return true, nil
}
