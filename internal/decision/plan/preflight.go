package plan

import (
	"errors"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Answer is what the API server's answer to a dry run, a patch or an eviction means for one workload.
type Answer struct {
	// Hold is nil when the restart may go on.
	Hold    *contract.Hold
	Warning string
	// Denied is set when the hold is a right that remesh lacks.
	Denied error
}

// Preflight is the second witness: it holds a restart unless the pod of its dry run would cure it.
// err is the dry run's error, and is handed back if it is about more than this workload.
func (p *Planner) Preflight(step *Step, pod *fleet.Pod, err error) (Answer, error) {
	optional := p.Settings.Preflight == settings.PreflightAuto
	switch {
	case err == nil:
		if lack := step.Disagreement(pod, p.Evidence.Gates[step.Workload.Ref]); lack != "" {
			return Answer{Hold: mesh.NotReadyHold(lack)}, nil
		}
		return Answer{}, nil
	case errors.Is(err, contract.ErrForbidden) && optional:
		return Answer{Warning: "remesh may not create pods as a dry run, so it restarts workloads without previewing their new pods; " +
			"deploy/base grants that right with a policy that confines it"}, nil
	case errors.Is(err, contract.ErrQuota) && optional && (step.TakesPodDown() || step.AttemptState == Heal):
		return Answer{Warning: "a full quota refuses dry runs in namespace " + step.Workload.Namespace +
			"; where an old pod leaves first, restarts go on without one"}, nil
	}
	return step.Refused(err)
}

// Refused turns what the cluster said against the workload into its hold. It hands other errors back.
func (s *Step) Refused(err error) (Answer, error) {
	var a Answer
	switch {
	case errors.Is(err, contract.ErrWebhook):
		a.Hold = mesh.NotReadyHold(err.Error())
	case errors.Is(err, contract.ErrBudget):
		a.Hold = budgetHold(err.Error(), s.Workload.Namespace)
	case errors.Is(err, contract.ErrQuota):
		a.Hold = hold(contract.Quota, err.Error(),
			"Make room for one more pod, or let one be unavailable in its strategy. To see: kubectl describe quota -n "+s.Workload.Namespace)
	case errors.Is(err, contract.ErrRejected):
		a.Hold = hold(contract.Rejected, err.Error(), "Fix the template or the policy: its next pod would meet the same refusal.")
	case errors.Is(err, contract.ErrForbidden):
		a.Hold = hold(contract.Rejected, err.Error(), "Grant remesh that right.")
		a.Denied = err
	case errors.Is(err, contract.ErrChanged):
		a.Hold = contract.Postpone(contract.RolloutInProgress, "it kept changing while remesh checked it")
	default:
		return a, err
	}
	return a, nil
}
