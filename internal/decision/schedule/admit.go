package schedule

import (
	"math"
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
)

// admissionRules say whether a pending step may start now. One that they refuse waits, and is asked about again.
var admissionRules = []func(*Schedule, *plan.Step, currentWave) bool{
	(*Schedule).inTurn,
	(*Schedule).sharesNothing,
	(*Schedule).canaryAllows,
}

func (s *Schedule) admits(step *plan.Step, wave currentWave) bool {
	for _, rule := range admissionRules {
		if !rule(s, step, wave) {
			return false
		}
	}
	return true
}

// currentWave is what the steps that are not done yet make others wait for.
type currentWave struct {
	number int
	// unexposedLeft is set while the wave has a step to start that outside traffic does not reach.
	unexposedLeft bool
	// controlPlane holds, for each mesh, the part of its control plane whose turn it is.
	controlPlane map[fleet.Mesh]*plan.Step
}

func (s *Schedule) currentWave() currentWave {
	wave := currentWave{number: math.MaxInt, controlPlane: map[fleet.Mesh]*plan.Step{}}
	for _, steps := range [][]*plan.Step{s.inProgress, s.pending} {
		for _, step := range steps {
			if step.InScope {
				wave.number = min(wave.number, step.Wave)
			}
			if step.Expect.ControlPlane && wave.controlPlane[step.Mesh] == nil {
				wave.controlPlane[step.Mesh] = step
			}
		}
	}
	wave.unexposedLeft = slices.ContainsFunc(s.pending, func(step *plan.Step) bool { return step.Wave == wave.number && !step.Exposed() })
	return wave
}

// inTurn lets a mesh's control plane go first, then wave after wave, and in each the exposed workloads last.
func (*Schedule) inTurn(step *plan.Step, wave currentWave) bool {
	if first := wave.controlPlane[step.Mesh]; first != nil {
		return step == first
	}
	return step.IgnoresWaves() || step.Wave == wave.number && (!step.Exposed() || !wave.unexposedLeft)
}

func (s *Schedule) sharesNothing(step *plan.Step, _ currentWave) bool {
	return !slices.ContainsFunc(s.inProgress, func(other *plan.Step) bool { return conflicts(step, other) })
}

// conflicts reports whether two workloads are under one budget, or behind one route, or may be.
func conflicts(a, b *plan.Step) bool {
	if a.Exposure.Unknown || b.Exposure.Unknown {
		return true
	}
	for _, budget := range a.Budgets {
		if slices.ContainsFunc(b.Budgets, func(o fleet.Budget) bool { return o.Namespace == budget.Namespace && o.Name == budget.Name }) {
			return true
		}
	}
	return slices.ContainsFunc(a.Exposure.Routes, func(route string) bool { return slices.Contains(b.Exposure.Routes, route) })
}
