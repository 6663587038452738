package pass

import (
	"context"
	"errors"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// preflight is the second witness: it asks for a dry run, and holds the restart unless the new pod would
// cure it. The pod is nil where there was no answer.
func (p *pass) preflight(s *survey, step *plan.Step, dryRun func() (*fleet.Pod, error)) (*fleet.Pod, *contract.Hold, error) {
	if p.settings.Preflight == settings.PreflightOff {
		return nil, nil, nil
	}
	pod, err := dryRun()
	optional := p.settings.Preflight == settings.PreflightAuto
	switch {
	case err == nil:
		if lack := step.Disagreement(pod, s.planner.Evidence.Gates[step.Workload.Ref]); lack != "" {
			return nil, mesh.NotReadyHold(lack), nil
		}
		return pod, nil, nil
	case errors.Is(err, contract.ErrForbidden) && optional:
		p.warn("remesh may not create pods as a dry run, so restarts rest on the rules and the canary alone; deploy/base grants that right with a policy that confines it")
		return nil, nil, nil
	case errors.Is(err, contract.ErrQuota) && optional && (step.TakesPodDown() || step.Standing == plan.Heal):
		p.warn("a full quota refuses dry runs in namespace %s; where an old pod leaves first, restarts go on without one", step.Workload.Namespace)
		return nil, nil, nil
	}
	hold, err := p.refusal(step, err)
	return nil, hold, err
}

// refusal turns what the cluster said against one workload into its hold. Other errors end the pass.
func (p *pass) refusal(step *plan.Step, err error) (*contract.Hold, error) {
	switch {
	case errors.Is(err, contract.ErrWebhook):
		return mesh.NotReadyHold(err.Error()), nil
	case errors.Is(err, contract.ErrQuota):
		return &contract.Hold{
			Cause: contract.Quota, Detail: err.Error(),
			NextStep: "Make room for one more pod, or let one be unavailable in its strategy. To see: kubectl describe quota -n " + step.Workload.Namespace,
		}, nil
	case errors.Is(err, contract.ErrRejected):
		return &contract.Hold{Cause: contract.Rejected, Detail: err.Error(), NextStep: "Mend the template or the policy: its next pod would meet the same refusal."}, nil
	case errors.Is(err, contract.ErrForbidden):
		p.mu.Lock()
		defer p.mu.Unlock()
		p.denied = err
		return &contract.Hold{Cause: contract.Rejected, Detail: err.Error(), NextStep: "Grant remesh that right."}, nil
	case errors.Is(err, contract.ErrChanged):
		return &contract.Hold{Cause: contract.RolloutInProgress, Detail: "it kept changing while it was judged", NextStep: laterPass}, nil
	}
	return nil, err
}

// tryAll gives each restart that a plan shows its dry run.
func (p *pass) tryAll(ctx context.Context, s *survey) error {
	var steps []*plan.Step
	for _, step := range s.plan.Steps {
		if step.InScope && step.Hold == nil && step.Standing != plan.InFlight && len(step.Reasons) > 0 {
			steps = append(steps, step)
		}
	}
	return inParallel(ctx, steps, func(ctx context.Context, step *plan.Step) (err error) {
		_, step.Hold, err = p.preflight(s, step, func() (*fleet.Pod, error) { return p.live.DryRun(ctx, s.reducer, step.Workload, step.Mesh) })
		return err
	})
}
