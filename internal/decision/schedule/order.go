package schedule

import (
	"cmp"
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
)

// order puts first what must go first, and within a wave the least risky, which makes it the canary.
func order(a, b *plan.Step) int {
	return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(a.Wave, b.Wave), safer(a, b))
}

func class(s *plan.Step) int {
	switch {
	case s.Expect.ControlPlane && s.Workload.Labels[fleet.LinkerdComponent] == "identity":
		return 0
	case s.Expect.ControlPlane:
		return 1
	case s.AttemptState == plan.Heal, s.Repeats():
		// If a repeat goes wrong again, it harms no one new.
		return 2
	case s.Urgent:
		return 3
	}
	return 4
}

func safer(a, b *plan.Step) int {
	risksA := risks(a)
	risksB := risks(b)
	return cmp.Or(
		slices.CompareFunc(risksA[:], risksB[:], falseFirst),
		cmp.Compare(a.Workload.Replicas, b.Workload.Replicas), a.Workload.Compare(b.Workload.Ref),
	)
}

// risks lists what speaks against a step as the canary, the weightiest first.
func risks(s *plan.Step) [7]bool {
	w := s.Workload
	return [...]bool{
		s.Exposed(), s.AttemptState == plan.Retry, w.Kind == fleet.StatefulSet, w.Kind == fleet.DaemonSet, s.TakesPodDown(),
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
