package plan

import (
	"fmt"

	"github.com/remesh-dev/remesh/internal/fleet"
	"github.com/remesh-dev/remesh/internal/ledger"
	"github.com/remesh-dev/remesh/internal/report"
	"github.com/remesh-dev/remesh/internal/settings"
)

// These guards ask what the workload's controller would make of a restart.

func paused(s subject) *report.Hold {
	w := s.Workload
	if !w.Paused {
		return nil
	}
	command := "kubectl rollout resume " + w.Kubectl()
	if w.Kind == fleet.Rollout {
		command = fmt.Sprintf("kubectl argo rollouts promote %s -n %s", w.Name, w.Namespace)
	}
	return hold(report.Paused, "someone paused its rollouts", "When they are done with it: "+command)
}

func onDelete(s subject) *report.Hold {
	if !s.Workload.Strategy.OnDelete || s.Workload.Kind == fleet.ReplicaSet {
		return nil
	}
	return hold(report.OnDelete, "its update strategy is OnDelete, so someone means to replace its pods by hand",
		"Delete its pods one at a time, or let remesh evict them: "+s.allowing(report.OnDelete))
}

func partition(s subject) *report.Hold {
	w := s.Workload
	if w.Strategy.Partition == 0 {
		return nil
	}
	return hold(report.Partition, fmt.Sprintf("its rolling update is partitioned at %d, so lower pods would not restart", w.Strategy.Partition),
		fmt.Sprintf(`When its staged update is over: kubectl patch %s -p '{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}'`, w.Kubectl()))
}

func downtime(s subject) *report.Hold {
	w := s.Workload
	var detail string
	switch down := w.Strategy.Unavailable; {
	case w.Kind == fleet.DaemonSet && (w.Replicas <= 1 || s.Method == ledger.Evict):
		return nil
	case s.Method == ledger.Restamp && w.Strategy.Recreate:
		detail = "its strategy is Recreate, so every pod stops before a new one starts"
	case w.Replicas == 1 && s.TakesPodDown():
		detail = "its only pod would stop before the new one starts"
	case s.Method != ledger.Evict && down > 0 && down >= w.Replicas && w.Replicas > 0:
		detail = fmt.Sprintf("its strategy lets all %d pods be unavailable at once", w.Replicas)
	default:
		return nil
	}
	return hold(report.Downtime, detail, "If it may be down for a moment: "+s.allowing(report.Downtime))
}

// NeedsPlacement reports whether the will-stall guard has to know the nodes or claims.
func (s *Step) NeedsPlacement() bool {
	return s.Workload.Template.Needs != nil && !s.TakesPodDown()
}

func willStall(s subject) *report.Hold {
	if !s.NeedsPlacement() {
		return nil
	}
	if need := stalls(s.Workload, s.planner.Placement); need != "" {
		return hold(report.WillStall, "the old pod stays until the new one is Ready, and the new one "+need,
			fmt.Sprintf("Let one pod be unavailable in its strategy, or: kubectl annotate %s %s=%s",
				s.Workload.Kubectl(), fleet.MethodAnnotation, settings.MethodEvict))
	}
	return nil
}
