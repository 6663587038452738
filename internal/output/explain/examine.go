package explain

import (
	"context"
	"slices"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/engine/pass"
)

// Workload plans for the target's namespace, and sets out the verdict on the target. One that the configured
// scope leaves out is read all the same, and the answer says so. connected is that of a contract.Request.
func Workload(ctx context.Context, runner *pass.Runner, configured scope.Scope, target Target, connected func()) (Explanation, error) {
	p, err := runner.Preview(ctx, target.Namespace, connected)
	if err != nil {
		return Explanation{}, err
	}
	w, err := target.find(p.Survey.Snapshot)
	if err != nil {
		return Explanation{}, &contract.PassError{Fault: contract.Misconfigured, Err: err}
	}
	examined, err := p.Surveyor.Examine(ctx, p.Survey, w)
	if err != nil {
		return Explanation{}, err
	}
	// The plan's own warnings are each about some workloads.
	for text, about := range p.Survey.Plan.Warnings {
		if line := p.Survey.Plan.Warnings.Line(text); !slices.Contains(about, w.Ref) {
			p.Summary.Warnings = slices.DeleteFunc(p.Summary.Warnings, func(warning string) bool { return warning == line })
		}
	}
	ns := examined.Step.Namespace
	inScope := configured.HasNamespace(ns.Name, ns.Labels) && configured.Selector.Matches(w.Labels)
	return evidence{Examination: examined, Planner: p.Survey.Planner, Summary: p.Summary, InScope: inScope}.explain(), nil
}
