package pass

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

// conclude makes the summary of a pass that has ended, well or not.
func (p *Pass) conclude(err error) (contract.Summary, error) {
	s := p.summary()
	if err == nil && p.denied != nil && s.Counts.Restarted+s.Counts.Planned == 0 {
		err = p.denied
	}
	if err != nil {
		s.Outcome = p.outcomeAfter(err, s)
		if p.last == nil {
			s.Message = err.Error()
		} else {
			s.Message += "; " + err.Error()
		}
	}
	logSummary(p.log, s)
	// Running out of time is how PASS_TIMEOUT is meant to end a pass, unless it never got its turn.
	if err == nil || errors.Is(err, contract.ErrOutOfTime) && !errors.Is(err, contract.ErrLocked) {
		return s, nil
	}
	return s, classify(err)
}

func (p *Pass) outcomeAfter(err error, s contract.Summary) contract.Outcome {
	switch {
	case errors.Is(err, contract.ErrLocked) && p.request.Trigger.Type == settings.Timer:
		// The next timer will do.
		return contract.Incomplete
	case errors.Is(err, contract.ErrLocked), s.Outcome == contract.OutcomeFailed:
		return contract.OutcomeFailed
	case errors.Is(err, contract.ErrOutOfTime), errors.Is(err, errInterrupted):
		return contract.Incomplete
	}
	return contract.OutcomeFailed
}

// summary gives the last survey with what the pass has done since and before.
func (p *Pass) summary() contract.Summary {
	s := contract.NewSummary(p.id, p.request.Trigger, p.request.DryRun, p.started)
	s.FinishedAt = time.Now().UTC()
	s.Outcome = contract.Incomplete
	s.Warnings = slices.Concat(s.Warnings, p.settings.Warnings, p.warnings)
	if p.unserved != "" {
		s.Warnings = append(s.Warnings, p.unserved+", so nothing restarts; send the event again once one does")
	}
	if s.Warnings == nil {
		s.Warnings = []string{}
	}
	last := p.last
	if last == nil {
		return s
	}
	surveyed := last.survey
	gaps := slices.Concat(surveyed.Gaps, last.gaps)
	s.Warnings = append(s.Warnings, slices.Concat(gaps, surveyed.Warnings, last.warnings, surveyed.Plan.Warnings.Lines())...)
	for _, m := range surveyed.Meshes() {
		s.Meshes = append(s.Meshes, m.Installs()...)
	}
	reports, unsafe := trustReports(surveyed)
	s.Trust = append(s.Trust, reports...)
	s.Counts.Pods = surveyed.Plan.Pods
	s.List(p.rows(last))
	s.Forecast = last.forecast

	c := s.Counts
	s.Message = c.String()
	switch {
	case unsafe != nil:
		s.Outcome = contract.OutcomeFailed
		s.Message += fmt.Sprintf("; trust is unsafe: %s. %s", unsafe.Detail, unsafe.NextStep)
	case c.Failed > 0:
		s.Outcome = contract.OutcomeFailed
	case len(surveyed.Plan.Failures) > 0:
		s.Outcome = contract.OutcomeFailed
		s.Message += "; failed restarts still count: " + fleet.Names(surveyed.Plan.Failures)
	case p.unserved != "":
		s.Message += "; " + p.unserved
	case len(gaps) > 0:
		s.Message += "; " + gaps[0]
	case c.Planned+c.Deferred+c.Blocked == 0:
		s.Outcome = contract.Converged
	}
	return s
}

// rows lists the workloads that have or had a reason, and counts the rest.
func (p *Pass) rows(r *round) (rows []contract.Workload, current int) {
	settled := slices.Clone(r.survey.Plan.Current)
	for _, step := range r.survey.Plan.Steps {
		ref := step.Workload.Ref
		result := p.results[ref]
		switch {
		case !step.InScope:
		case r.ended[ref] && result.Hold == nil:
			settled = append(settled, ref)
		case r.ended[ref], result.Begun && result.Hold != nil && r.holds.Of(step) == result.Hold:
			rows = append(rows, result.Row.Held(result.Hold))
		case len(step.Reasons) > 0 || step.AttemptState == plan.Failing || step.AttemptState == plan.InProgress:
			rows = append(rows, step.Row(contract.Planned).Held(r.holds.Of(step)))
		default:
			settled = append(settled, ref)
		}
	}
	for _, ref := range settled {
		if result := p.results[ref]; result.Begun {
			rows = append(rows, result.Row)
		} else {
			current++
		}
	}
	return rows, current
}

// trustReports gives the verdicts, and says whether a mesh's restarts are held as unsafe.
func trustReports(s *survey.Survey) (reports []contract.Trust, unsafe *contract.Hold) {
	for _, m := range s.Meshes() {
		t, judged := s.Planner.Evidence.Trust[m.Name()]
		r := t.Verdict.Report
		if !judged {
			r = contract.Trust{Anchors: []string{}, RemovableAnchors: []string{}}
		}
		r.Mesh = string(m.Name())
		r.RetirableRevisions = s.Planner.Retirable(m, s.Snapshot)
		reports = append(reports, r)
		if t.Verdict.Hold != nil && !slices.Contains(s.Planner.Settings.Allow, contract.TrustUnsafe) {
			unsafe = t.Verdict.Hold
		}
	}
	return reports, unsafe
}
