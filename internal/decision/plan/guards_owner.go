package plan

import (
	"fmt"
	"slices"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// These guards ask whose workload it is, and whether they want it restarted.

func optedOut(s subject) *contract.Hold {
	if s.choices.skip == "" {
		return nil
	}
	return hold(contract.OptedOut, s.choices.skip, "Restart it by hand, or remove the annotation.")
}

func ownWorkload(s subject) *contract.Hold {
	w := s.Workload
	self := s.planner.Self
	labelled := w.Namespace == s.planner.Settings.StateNamespace && w.Labels["app.kubernetes.io/name"] == "remesh"
	running := w.Namespace == self.Namespace && slices.ContainsFunc(w.Pods, func(p *fleet.Pod) bool { return p.Name == self.Name })
	if !labelled && !running {
		return nil
	}
	return hold(contract.OptedOut, "remesh does not restart itself", "When no pass is running: kubectl rollout restart "+w.Kubectl())
}

func job(s subject) *contract.Hold {
	if s.Workload.Kind != fleet.Job {
		return nil
	}
	return hold(contract.Job, "a Job's pods are left to finish", "Wait for it to finish; the next Job gets a current proxy.")
}

func barePod(s subject) *contract.Hold {
	if s.Workload.Kind != fleet.BarePod {
		return nil
	}
	return hold(contract.BarePod, "no controller would replace this pod", "Create it again from its manifest, after: kubectl delete "+s.Workload.Kubectl())
}

func badAnnotation(s subject) *contract.Hold {
	if s.choices.fault == "" {
		return nil
	}
	return hold(contract.Rejected, s.choices.fault, "Correct or remove the annotation.")
}

func operatorOwned(s subject) *contract.Hold {
	w := s.Workload
	switch {
	case w.StandIn && w.Kind != fleet.Job && w.Kind != fleet.BarePod:
		return hold(contract.OperatorOwned, fmt.Sprintf("its pods belong to a %s, whose template remesh cannot read", w.Kind),
			"Restart it in the way that its operator documents.")
	case w.Controller != nil:
		return hold(contract.OperatorOwned, fmt.Sprintf("%s %s controls it, and would undo a change to its template", w.Controller.Kind, w.Controller.Name),
			"Restart it through its owner, or let remesh evict its pods: "+s.allowing(contract.OperatorOwned))
	}
	return nil
}
