package pass

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/remesh-dev/remesh/internal/base/words"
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
func (p *pass) readExposure(ctx context.Context, s *survey) error {
	index, err := p.client.Routes(ctx, p.settings.ReadinessGates, inhabited(s.snapshot))
	if err != nil {
		s.gaps = append(s.gaps, "it is unknown which workloads carry outside traffic, so they restart one at a time: "+err.Error())
		s.planner.Exposure = func(*fleet.Workload) routes.Exposure { return routes.Exposure{Unknown: true} }
		return context.Cause(ctx)
	}
	if index == nil {
		return nil
	}
	s.planner.Exposure = index.OfWorkload
	return p.findGates(ctx, s, index)
}

// inhabited returns the namespaces that have workloads, or nil for a snapshot of the whole cluster.
func inhabited(snapshot *fleet.Snapshot) []string {
	if snapshot.Whole {
		return nil
	}
	names := make([]string, len(snapshot.Workloads))
	for i, w := range snapshot.Workloads {
		names[i] = w.Namespace
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// findGates makes a missing gate a reason where a dry run gets it, and a warning elsewhere.
func (p *pass) findGates(ctx context.Context, s *survey, index *routes.Index) error {
	warnings := gateWarnings{}
	lacking := map[fleet.Ref][]string{}
	steps := p.candidates(s, func(step *plan.Step) bool {
		ref := step.Workload.Ref
		lack := index.Lack(step.Workload)
		for _, gate := range lack.Particular {
			warnings.add(ref, gate, gateParticular)
		}
		lacking[ref] = lack.Common
		return len(lack.Common) > 0
	})
	if err := p.try(ctx, s, steps); err != nil {
		return err
	}
	cured := map[fleet.Ref][]string{}
	// Each refusal names its own workload, so the first one speaks for all.
	var refused error
	for _, step := range steps {
		ref := step.Workload.Ref
		for _, gate := range lacking[ref] {
			switch t := p.trials[ref]; {
			case t.err != nil:
				refused = cmp.Or(refused, t.err)
				warnings.add(ref, gate, fmt.Sprintf(gateUntried, refused))
			case slices.Contains(t.pod.Gates, gate):
				cured[ref] = append(cured[ref], gate)
			default:
				warnings.add(ref, gate, gateNotInjected)
			}
		}
	}
	s.planner.Evidence.Gates = cured
	s.warnings = append(s.warnings, warnings.lines()...)
	return nil
}

// gateWarnings gathers the workloads of each warning, so that a thousand of them make one line.
type gateWarnings map[string][]string

func (g gateWarnings) add(ref fleet.Ref, gate, why string) {
	text := "pods lack readiness gate " + gate + ", and " + why
	g[text] = append(g[text], ref.String())
}

func (g gateWarnings) lines() (lines []string) {
	for _, text := range slices.Sorted(maps.Keys(g)) {
		lines = append(lines, words.Join(g[text], 3)+": "+text)
	}
	return lines
}
