package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// parallelDryRuns bounds the load on the injectors, which real pods need too.
const parallelDryRuns = 8

// trial is a dry run that a survey needs to find a reason. It serves later surveys until its workload or target changes.
type trial struct {
	generation int64
	target     ledger.Target
	// pod is nil where err says why there is none.
	pod *fleet.Pod
	err error
}

func inParallel[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDryRuns)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

// try makes sure that p.trials has one for each step. A refusal is an answer too; only an outage is an error.
func (p *pass) try(ctx context.Context, s *survey, steps []*plan.Step) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *plan.Step) bool {
		t, tried := p.trials[step.Workload.Ref]
		return tried && t.generation == step.Workload.Generation && t.target.Same(step.Target)
	})
	return inParallel(ctx, steps, func(ctx context.Context, step *plan.Step) error {
		t := trial{generation: step.Workload.Generation, target: step.Target, err: errors.New("PREFLIGHT is off")}
		if p.settings.Preflight != settings.PreflightOff {
			t.pod, t.err = p.live.DryRun(ctx, s.reducer, step.Workload, step.Mesh)
		}
		if errors.Is(t.err, contract.ErrUnreachable) || ctx.Err() != nil {
			return t.err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.trials[step.Workload.Ref] = t
		return nil
	})
}

// candidates diagnoses the workloads in scope that have pods and a template, and keeps those that match.
func (p *pass) candidates(s *survey, match func(*plan.Step) bool) (steps []*plan.Step) {
	now := p.client.Now()
	for _, w := range s.snapshot.Workloads {
		if ns := s.snapshot.Namespaces[w.Namespace]; ns != nil && !ns.Terminating && !w.StandIn && !w.Deleting && len(w.Live()) > 0 {
			if step := s.planner.Diagnose(ns, w, now); step.InScope && match(step) {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// findDrift compares every meshed pod with a dry run, for DEEP.
func (p *pass) findDrift(ctx context.Context, s *survey) error {
	if !p.settings.Deep {
		return nil
	}
	steps := p.candidates(s, func(step *plan.Step) bool { return step.Expect.Inject && !step.Expect.Manual })
	if err := p.try(ctx, s, steps); err != nil {
		return err
	}
	s.planner.Evidence.Drift = map[types.UID][]string{}
	var unknown []string
	var why string
	for _, step := range steps {
		t := p.trials[step.Workload.Ref]
		if t.err == nil && step.Disagreement(t.pod, nil) == "" {
			addDrift(s.planner.Evidence.Drift, step.Workload, t.pod)
			continue
		}
		unknown = append(unknown, step.Workload.String())
		if t.err != nil {
			why = t.err.Error()
		} else {
			why = step.Disagreement(t.pod, nil)
		}
	}
	if len(unknown) > 0 {
		s.gaps = append(s.gaps, fmt.Sprintf("DEEP could not check %s: %s", words.Join(unknown, 3), why))
	}
	return nil
}

func addDrift(drift map[types.UID][]string, w *fleet.Workload, trial *fleet.Pod) {
	for _, pod := range w.Pods {
		if pod.Proxy != nil && trial.Proxy != nil {
			if fields := pod.Proxy.Config.Diff(trial.Proxy.Config); len(fields) > 0 {
				drift[pod.UID] = fields
			}
		}
	}
}

// proveCures clears each failure of an earlier pass for which a dry run now shows that a restart would work.
func (p *pass) proveCures(ctx context.Context, s *survey) (bool, error) {
	steps := slices.DeleteFunc(slices.Clone(s.plan.Steps), func(step *plan.Step) bool {
		_, ours := p.conclusions[step.Workload.Ref]
		return ours || !step.Provable()
	})
	if err := p.try(ctx, s, steps); err != nil {
		return false, err
	}
	for _, step := range steps {
		ref := step.Workload.Ref
		if t := p.trials[ref]; t.err == nil && step.Disagreement(t.pod, s.planner.Evidence.Gates[ref]) == "" {
			s.cured = append(s.cured, ref)
			clearFailure(&s.planner.State, ref)
		}
	}
	return len(s.cured) > 0, nil
}
