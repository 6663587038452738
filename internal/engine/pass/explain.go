package pass

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/output/explain"
)

// Explain plans for one workload's namespace, and returns all that the verdict on that workload rests on.
// connected is that of a Request, and the error is an *contract.PassError.
func (r *Runner) Explain(ctx context.Context, target explain.Target, connected func()) (explain.Explanation, error) {
	p := newPass(r, contract.Request{DryRun: true, Connected: connected})
	// A workload that the scope leaves out is read all the same, and the answer says so.
	p.settings.Scope = scope.Scope{Namespaces: []string{target.Namespace}}
	evidence, err := p.examine(ctx, target)
	if err != nil {
		return explain.Explanation{}, classify(err)
	}
	in := r.settings.Scope
	step := evidence.Step
	evidence.InScope = in.HasNamespace(step.Namespace.Name, step.Namespace.Labels) && in.Selector.Matches(step.Workload.Labels)
	return explain.Of(evidence), nil
}

func (p *pass) examine(ctx context.Context, target explain.Target) (e explain.Evidence, err error) {
	if err := p.run(ctx); err != nil {
		return e, err
	}
	s := p.last
	now := p.client.Now()
	ns := s.snapshot.Namespaces[target.Namespace]
	if ns == nil {
		return e, &contract.PassError{Fault: contract.Misconfigured, Err: fmt.Errorf("namespace %s does not exist, or may not be read; name another with -n", target.Namespace)}
	}
	w, err := target.Find(s.snapshot.Workloads)
	if err != nil {
		return e, &contract.PassError{Fault: contract.Misconfigured, Err: err}
	}
	step := s.planner.Examine(ns, w, s.snapshot.Budgets, now)
	// The survey fetched nodes and claims for the stale alone.
	if _, err := p.readPlacement(ctx, &survey{planner: s.planner, plan: &plan.Plan{Steps: []*plan.Step{step}}}); err != nil {
		return e, err
	}
	// The plan's own warnings are each about the workloads that they name.
	s.plan.Warnings = slices.DeleteFunc(s.plan.Warnings, func(text string) bool {
		names, _, _ := strings.Cut(text, ": ")
		return !slices.Contains(words.Split(names), w.String())
	})
	e = explain.Evidence{Step: step, Planner: s.planner, Now: now, Summary: p.summary()}
	if p.settings.Preflight != settings.PreflightOff && !w.StandIn {
		err = p.try(ctx, s, []*plan.Step{step})
		e.Trial = p.trials[w.Ref].pod
		e.TrialFault = p.trials[w.Ref].err
	}
	e.Verdicts = s.planner.Verdicts(step, now)
	return e, err
}
