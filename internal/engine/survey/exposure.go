package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/routes"
)

// Why a restart is not known to bring a gate, each with its remedy.
const (
	gateNotInjected = "a new pod would not get it either; have the gateway's controller inject it, " +
		"or install remesh webhook and label the namespace remesh.dev/readiness-gates=enabled"
	gateUntried    = "no dry run shows whether a new pod would get it (%v); allow the dry run, or restart by hand once the gate is injected"
	gateParticular = "a dry run cannot show whether a new pod would get it, since the Service selects by labels that the template lacks; " +
		"restart by hand once the gate is injected"
)

// readExposure learns which workloads carry outside traffic, and which of them a restart would give a missing gate.
func (v *Surveyor) readExposure(ctx context.Context, s *Survey) error {
	index, err := v.Source.Routes(ctx, v.Settings.ReadinessGates, inhabited(s.Snapshot))
	if err != nil {
		s.Gaps = append(s.Gaps, "it is unknown which workloads carry outside traffic, so they restart one at a time: "+err.Error())
		s.Planner.Exposure = func(*fleet.Workload) routes.Exposure { return routes.Exposure{Unknown: true} }
		return context.Cause(ctx)
	}
	if index == nil {
		return nil
	}
	s.Planner.Exposure = index.OfWorkload
	return v.findGates(ctx, s, index)
}

// inhabited returns the namespaces that have workloads, or nil for a snapshot of the whole cluster.
func inhabited(snapshot *fleet.Snapshot) []string {
	if snapshot.Whole {
		return nil
	}
	names := lo.Map(snapshot.Workloads, func(w *fleet.Workload, _ int) string { return w.Namespace })
	slices.Sort(names)
	return slices.Compact(names)
}

// findGates makes a missing gate a reason where a dry run gets it, and a warning elsewhere.
func (v *Surveyor) findGates(ctx context.Context, s *Survey, index *routes.Index) error {
	warnings := plan.Warnings{}
	warn := func(ref fleet.Ref, gate, why string) {
		warnings.Add(ref, "pods lack readiness gate "+gate+", and "+why)
	}
	lacking := map[fleet.Ref][]string{}
	steps := v.candidates(s, func(step *plan.Step) bool {
		ref := step.Workload.Ref
		lack := index.Lack(step.Workload)
		for _, gate := range lack.Particular {
			warn(ref, gate, gateParticular)
		}
		lacking[ref] = lack.Common
		return len(lack.Common) > 0
	})
	if err := v.ensureDryRuns(ctx, s, steps); err != nil {
		return err
	}
	cured := map[fleet.Ref][]string{}
	// Each refusal names its own workload, so the first one speaks for all.
	var refused error
	for _, step := range steps {
		ref := step.Workload.Ref
		for _, gate := range lacking[ref] {
			switch t := v.dryRuns[ref]; {
			case t.err != nil:
				refused = cmp.Or(refused, t.err)
				warn(ref, gate, fmt.Sprintf(gateUntried, refused))
			case slices.Contains(t.pod.Gates, gate):
				cured[ref] = append(cured[ref], gate)
			default:
				warn(ref, gate, gateNotInjected)
			}
		}
	}
	s.Planner.Evidence.Gates = cured
	s.Warnings = append(s.Warnings, warnings.Lines()...)
	return nil
}
