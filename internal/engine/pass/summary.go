package pass

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

func (p *pass) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.warnings, text) {
		p.warnings = append(p.warnings, text)
	}
}

// conclude makes the summary of a pass that has ended, well or not.
func (p *pass) conclude(err error) (contract.Summary, error) {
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
	if err == nil || errors.Is(err, errOutOfTime) && !errors.Is(err, contract.ErrLocked) {
		return s, nil
	}
	return s, classify(err)
}

func (p *pass) outcomeAfter(err error, s contract.Summary) contract.Outcome {
	switch {
	case errors.Is(err, contract.ErrLocked) && p.request.Trigger.Type == settings.Timer:
		// The next timer will do.
		return contract.Incomplete
	case errors.Is(err, contract.ErrLocked), s.Outcome == contract.OutcomeFailed:
		return contract.OutcomeFailed
	case errors.Is(err, errOutOfTime), errors.Is(err, errInterrupted):
		return contract.Incomplete
	}
	return contract.OutcomeFailed
}

// summary gives the last survey with what the pass has done since and before.
func (p *pass) summary() contract.Summary {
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
	s.Warnings = append(s.Warnings, slices.Concat(last.gaps, last.warnings, last.plan.Warnings)...)
	for _, m := range p.inScope(last.planner.Meshes) {
		s.Meshes = append(s.Meshes, m.Installs()...)
	}
	reports, unsafe := p.trustReports(last)
	s.Trust = append(s.Trust, reports...)
	s.Counts.Pods = last.plan.Pods
	s.List(p.rows(last))
	s.Forecast = last.forecast

	c := s.Counts
	failures := failureNames(last.plan)
	s.Message = c.String()
	switch {
	case unsafe != nil:
		s.Outcome, s.Message = contract.OutcomeFailed, fmt.Sprintf("%s; trust is unsafe: %s. %s", s.Message, unsafe.Detail, unsafe.NextStep)
	case c.Failed > 0:
		s.Outcome = contract.OutcomeFailed
	case len(failures) > 0:
		s.Outcome, s.Message = contract.OutcomeFailed, fmt.Sprintf("%s; failed restarts still count: %s", s.Message, words.Join(failures, 3))
	case p.unserved != "":
		s.Message += "; " + p.unserved
	case len(last.gaps) > 0:
		s.Message += "; " + last.gaps[0]
	case c.Planned+c.Deferred+c.Blocked == 0:
		s.Outcome = contract.Converged
	}
	return s
}

func failureNames(p *plan.Plan) (names []string) {
	for _, ref := range p.Failures {
		names = append(names, ref.String())
	}
	return names
}

// rows lists the workloads that have or had a reason, and counts the rest.
func (p *pass) rows(s *survey) (rows []contract.Workload, current int) {
	settled := slices.Clone(s.plan.Current)
	for _, step := range s.plan.Steps {
		c, concluded := p.conclusions[step.Workload.Ref]
		latest := concluded && c.round == s.round
		switch {
		case !step.InScope:
		case latest && c.hold == nil:
			settled = append(settled, step.Workload.Ref)
		case latest, c.begun && c.hold != nil && step.Hold == c.hold:
			rows = append(rows, c.row.Held(c.hold))
		case len(step.Reasons) > 0 || step.Standing == plan.Failing || step.Standing == plan.InFlight:
			rows = append(rows, step.Report())
		default:
			settled = append(settled, step.Workload.Ref)
		}
	}
	for _, ref := range settled {
		if c := p.conclusions[ref]; c.begun {
			rows = append(rows, c.row)
		} else {
			current++
		}
	}
	return rows, current
}
