package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// parallelDryRuns bounds the load on the injectors, which real pods need too.
const parallelDryRuns = 8

var errPreflightOff = errors.New("REMESH_PREFLIGHT is off")

// dryRun is one that a survey needs to find a reason. It serves later surveys until its workload or target changes.
type dryRun struct {
	generation int64
	target     ledger.Target
	// pod is nil where err says why there is none.
	pod *fleet.Pod
	err error
}

// askDryRuns hands each step's dry run to use, one call at a time. An outage or an error from use ends them all.
func (v *Surveyor) askDryRuns(ctx context.Context, s *Survey, steps []*plan.Step, use func(*plan.Step, dryRun) error) error {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDryRuns)
	for _, step := range steps {
		group.Go(func() error {
			d := dryRun{generation: step.Workload.Generation, target: step.Target, err: errPreflightOff}
			if v.Settings.Preflight != settings.PreflightOff {
				d.pod, d.err = v.Live.DryRun(ctx, s.Reducer, step.Workload, step.Mesh)
			}
			if errors.Is(d.err, contract.ErrUnreachable) || ctx.Err() != nil {
				return cmp.Or(d.err, context.Cause(ctx))
			}
			mu.Lock()
			defer mu.Unlock()
			return use(step, d)
		})
	}
	return group.Wait()
}

// ensureDryRuns makes sure that v.dryRuns has a current one for each step. A refusal is an answer too.
func (v *Surveyor) ensureDryRuns(ctx context.Context, s *Survey, steps []*plan.Step) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *plan.Step) bool {
		d, asked := v.dryRuns[step.Workload.Ref]
		return asked && d.generation == step.Workload.Generation && d.target.Same(step.Target)
	})
	if v.dryRuns == nil {
		v.dryRuns = map[fleet.Ref]dryRun{}
	}
	return v.askDryRuns(ctx, s, steps, func(step *plan.Step, d dryRun) error {
		v.dryRuns[step.Workload.Ref] = d
		return nil
	})
}

// Preflight tells use what a dry run makes of each step's restart, unless PREFLIGHT is off.
func (v *Surveyor) Preflight(ctx context.Context, s *Survey, steps []*plan.Step, use func(*plan.Step, plan.Answer)) error {
	if v.Settings.Preflight == settings.PreflightOff {
		return nil
	}
	return v.askDryRuns(ctx, s, steps, func(step *plan.Step, d dryRun) error {
		answer, err := s.Planner.Preflight(step, d.pod, d.err)
		use(step, answer)
		return err
	})
}

// candidates diagnoses the workloads in scope that have pods and a template, and keeps those that match.
func (v *Surveyor) candidates(s *Survey, match func(*plan.Step) bool) (steps []*plan.Step) {
	now := v.Source.Now()
	for _, w := range s.Snapshot.Workloads {
		if ns := s.Snapshot.Namespaces[w.Namespace]; ns != nil && !ns.Terminating && !w.StandIn && !w.Deleting && len(w.Live()) > 0 {
			if step := s.Planner.Diagnose(ns, w, now); step.InScope && match(step) {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// findDrift compares every meshed pod with a dry run, for DEEP.
func (v *Surveyor) findDrift(ctx context.Context, s *Survey) error {
	if !v.Settings.Deep {
		return nil
	}
	steps := v.candidates(s, func(step *plan.Step) bool { return step.Expect.Inject && !step.Expect.Manual })
	if err := v.ensureDryRuns(ctx, s, steps); err != nil {
		return err
	}
	s.Planner.Evidence.Drift = map[types.UID][]string{}
	var unknown []fleet.Ref
	var why string
	for _, step := range steps {
		d := v.dryRuns[step.Workload.Ref]
		if d.err == nil && step.Disagreement(d.pod, nil) == "" {
			s.Planner.Evidence.AddDrift(step.Workload, d.pod)
			continue
		}
		unknown = append(unknown, step.Workload.Ref)
		if d.err != nil {
			why = d.err.Error()
		} else {
			why = step.Disagreement(d.pod, nil)
		}
	}
	if len(unknown) > 0 {
		s.Gaps = append(s.Gaps, fmt.Sprintf("--deep could not check %s: %s", fleet.Names(unknown), why))
	}
	return nil
}

// proveCures clears each failure of an earlier pass for which a dry run now shows that a restart would work.
func (v *Surveyor) proveCures(ctx context.Context, s *Survey) (bool, error) {
	steps := slices.DeleteFunc(slices.Clone(s.Plan.Steps), func(step *plan.Step) bool {
		return !step.Provable() || v.Handled(step.Workload.Ref)
	})
	if err := v.ensureDryRuns(ctx, s, steps); err != nil {
		return false, err
	}
	for _, step := range steps {
		ref := step.Workload.Ref
		if d := v.dryRuns[ref]; d.err == nil && step.Disagreement(d.pod, s.Planner.Evidence.Gates[ref]) == "" {
			s.Cured = append(s.Cured, ref)
			s.Planner.State.ClearFailure(ref)
		}
	}
	return len(s.Cured) > 0, nil
}
