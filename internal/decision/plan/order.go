package plan

import (
	"cmp"
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// order puts first what must go first, and within a wave the least risky, which makes it the canary.
func order(a, b *Step) int {
	return cmp.Or(cmp.Compare(a.class(), b.class()), cmp.Compare(a.Wave, b.Wave), safer(a, b))
}

func (s *Step) class() int {
	switch {
	case s.Expect.ControlPlane && s.Workload.Labels[fleet.LinkerdComponent] == "identity":
		return 0
	case s.Expect.ControlPlane:
		return 1
	case s.Standing == Heal, s.Repeats():
		// If a repeat goes wrong again, it harms no one new.
		return 2
	case s.Urgent:
		return 3
	}
	return 4
}

func safer(a, b *Step) int {
	risksA := a.risks()
	risksB := b.risks()
	return cmp.Or(
		slices.CompareFunc(risksA[:], risksB[:], falseFirst),
		cmp.Compare(a.Workload.Replicas, b.Workload.Replicas), a.Workload.Compare(b.Workload.Ref),
	)
}

// risks lists what speaks against a step as the canary, the weightiest first.
func (s *Step) risks() [7]bool {
	w := s.Workload
	return [...]bool{
		s.Exposed(), s.Standing == Retry, w.Kind == fleet.StatefulSet, w.Kind == fleet.DaemonSet, s.TakesPodDown(),
		len(s.Budgets) > 0, w.Replicas == 1,
	}
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// conflicts reports whether two workloads are under one budget, or behind one route, or may be.
func conflicts(a, b *Step) bool {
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
