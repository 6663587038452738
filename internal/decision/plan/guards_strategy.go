package plan

import (
	"fmt"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// These guards ask what the workload's controller would make of a restart.

func paused(s subject) *contract.Hold {
	w := s.Workload
	if !w.Paused {
		return nil
	}
	command := "kubectl rollout resume " + w.Kubectl()
	if w.Kind == fleet.Rollout {
		command = fmt.Sprintf("kubectl argo rollouts promote %s -n %s", w.Name, w.Namespace)
	}
	return hold(contract.Paused, "someone paused its rollouts", "When they are done with it: "+command)
}

func onDelete(s subject) *contract.Hold {
	if !s.Workload.Strategy.OnDelete || s.Workload.Kind == fleet.ReplicaSet {
		return nil
	}
	return hold(contract.OnDelete, "its update strategy is OnDelete, so someone means to replace its pods by hand",
		"Delete its pods one at a time, or let remesh evict them: "+s.allowing(contract.OnDelete))
}

func partition(s subject) *contract.Hold {
	w := s.Workload
	if w.Strategy.Partition == 0 {
		return nil
	}
	return hold(contract.Partition, fmt.Sprintf("its rolling update is partitioned at %d, so lower pods would not restart", w.Strategy.Partition),
		fmt.Sprintf(`When its staged update is over: kubectl patch %s -p '{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}'`, w.Kubectl()))
}

func downtime(s subject) *contract.Hold {
	w := s.Workload
	var detail string
	switch down := w.Strategy.Unavailable; {
	case w.Kind == fleet.DaemonSet && (w.Replicas <= 1 || s.Recipe.Evicts):
		return nil
	case s.Recipe.FollowsStrategy && w.Strategy.Recreate:
		detail = "its strategy is Recreate, so every pod stops before a new one starts"
	case w.Replicas == 1 && s.TakesPodDown():
		detail = "its only pod would stop before the new one starts"
	case !s.Recipe.Evicts && down > 0 && down >= w.Replicas && w.Replicas > 0:
		detail = fmt.Sprintf("its strategy lets all %d pods be unavailable at once", w.Replicas)
	default:
		return nil
	}
	return hold(contract.Downtime, detail, "If it may be down for a moment: "+s.allowing(contract.Downtime))
}

// NeedsPlacement reports whether the will-stall guard has to know the nodes or claims.
func (s *Step) NeedsPlacement() bool {
	return s.Workload.Template.Needs != nil && !s.TakesPodDown()
}

func willStall(s subject) *contract.Hold {
	if !s.NeedsPlacement() {
		return nil
	}
	if need := stalls(s.Workload, s.planner.Placement); need != "" {
		return hold(contract.WillStall, "the old pod stays until the new one is Ready, and the new one "+need,
			fmt.Sprintf("Let one pod be unavailable in its strategy, or: kubectl annotate %s %s=%s --overwrite",
				s.Workload.Kubectl(), fleet.MethodAnnotation, settings.MethodEvict))
	}
	return nil
}
