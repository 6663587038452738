package pass

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/remesh-dev/remesh/internal/fleet"
	"github.com/remesh-dev/remesh/internal/mesh"
	"github.com/remesh-dev/remesh/internal/plan"
	"github.com/remesh-dev/remesh/internal/routes"
	"github.com/remesh-dev/remesh/internal/words"
)

// readExposure learns which workloads carry outside traffic, and which of them a restart would give a missing gate.
func (p *pass) readExposure(ctx context.Context, s *survey) error {
	var namespaces []string
	if !s.snapshot.Whole {
		namespaces = slices.AppendSeq([]string{}, maps.Keys(s.snapshot.Namespaces))
		namespaces = slices.DeleteFunc(namespaces, func(name string) bool {
			return !slices.ContainsFunc(s.snapshot.Workloads, func(w *fleet.Workload) bool { return w.Namespace == name })
		})
	}
	index, err := p.client.Routes(ctx, p.settings.ReadinessGates, namespaces)
	if err != nil {
		s.gaps = append(s.gaps, "it is unknown which workloads carry outside traffic: "+err.Error())
		s.planner.Exposure = func(*fleet.Workload) routes.Exposure { return routes.Exposure{Unknown: true} }
		return context.Cause(ctx)
	}
	if index == nil {
		return nil
	}
	s.planner.Exposure = func(w *fleet.Workload) routes.Exposure { return index.Of(w.Namespace, w.Template.Labels) }
	return p.findGates(ctx, s)
}

func (p *pass) findGates(ctx context.Context, s *survey) error {
	lacking := map[fleet.Ref][]string{}
	steps := p.candidates(s, func(step *plan.Step) bool {
		w := step.Workload
		for _, gate := range s.planner.Exposure(w).Gates {
			if slices.ContainsFunc(w.Live(), func(pod *fleet.Pod) bool { return !slices.Contains(pod.Gates, gate) }) {
				lacking[w.Ref] = append(lacking[w.Ref], gate)
			}
		}
		return len(lacking[w.Ref]) > 0
	})
	if err := p.try(ctx, s, steps); err != nil {
		return err
	}
	s.planner.Evidence.Gates = map[fleet.Ref][]string{}
	ungated := map[string][]string{}
	for _, step := range steps {
		ref, never := step.Workload.Ref, lacking[step.Workload.Ref]
		if t := p.trials[ref]; t.err == nil {
			never = mesh.Lacks(t.pod, never)
		}
		s.planner.Evidence.Gates[ref] = slices.DeleteFunc(slices.Clone(lacking[ref]), func(gate string) bool { return slices.Contains(never, gate) })
		for _, gate := range never {
			ungated[gate] = append(ungated[gate], ref.String())
		}
	}
	for _, gate := range slices.Sorted(maps.Keys(ungated)) {
		s.warnings = append(s.warnings, fmt.Sprintf(
			"%s: pods lack readiness gate %s, and no dry run shows that a new pod would get it; enable its injection for the namespace, by the gateway's controller or by remesh webhook",
			words.Join(ungated[gate], 3), gate))
	}
	return nil
}
