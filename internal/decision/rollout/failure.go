package rollout

import (
	"fmt"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/recipe"
)

// failure finds what waiting cannot mend.
func (t *Tracker) failure(v view) *contract.Hold {
	for _, p := range v.fresh {
		if !p.Ready && p.Trouble.Fatal {
			return &contract.Hold{
				Cause: contract.Crash, Detail: "new " + p.Describe(),
				NextStep: fmt.Sprintf("If the proxy is at fault, roll the mesh back and a pass will repair it. To see why it fails: kubectl describe pod %s -n %s", p.Name, p.Namespace),
			}
		}
	}
	switch s := v.Status; {
	case len(v.spoiled) > 0:
		return &contract.Hold{
			Cause: contract.StillStale, Detail: fmt.Sprintf("new pod %s is stale too: %s", v.spoiled[0].Name, words.Join(v.finding.Reasons, 9)),
			NextStep: "Find why the mesh did not give it what it should have. Then: remesh resume",
		}
	case t.reverted(v):
		return &contract.Hold{
			Cause: contract.Reverted, Detail: "something removed the restart stamp, and the old pods stayed",
			NextStep: fmt.Sprintf("Have its GitOps tool or operator ignore %s, or annotate it with %s=evict. Then: remesh resume",
				fleet.StampAnnotation, fleet.MethodAnnotation),
		}
	case s.Observed && s.Stalled != "" && s.StalledAt.After(t.Attempt.At) && v.Rolling():
		return timeout(v.Workload, s.Stalled+" It waits for "+t.waiting(v))
	}
	return nil
}

// reverted tells a stamp that was taken away from one that someone else's restart replaced.
func (t *Tracker) reverted(v view) bool {
	if recipe.Of(t.Attempt.Method).Evicts || v.Template.Stamp == t.Attempt.Stamp() {
		return false
	}
	other, err := time.Parse(time.RFC3339, v.Template.Stamp)
	replaced := err == nil && other.Nanosecond() == 0 && other.Unix() == t.Attempt.At.Unix() || other.After(t.Attempt.At)
	return !replaced && !v.Rolling() && len(v.finding.Stale) > 0 && len(v.due) > 0 && len(v.Live()) <= v.Replicas
}

func timeout(w *fleet.Workload, detail string) *contract.Hold {
	return &contract.Hold{
		Cause: contract.Timeout, Detail: detail,
		NextStep: "Fix what it waits for; the failure stops counting once the workload is healthy and current. For details: kubectl describe " + w.Kubectl(),
	}
}
