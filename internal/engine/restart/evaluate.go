package restart

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// evaluation is the verdict on the workload in the cluster as it is now. The plan's may be hours old.
type evaluation struct {
	// step is nil if the workload or its namespace is gone.
	step *plan.Step
	// trustChanged is set when the mesh's roots or issuer are no longer those that the survey found safe.
	trustChanged bool
}

func (r *Restart) evaluate(ctx context.Context, w *fleet.Workload) (evaluation, error) {
	if w == nil {
		return evaluation{}, nil
	}
	meshes, err := r.env.Meshes.Get(ctx)
	if err != nil {
		return evaluation{}, err
	}
	ns, budgets, err := r.namespace()
	if err != nil || ns == nil || ns.Terminating {
		return evaluation{}, err
	}
	planner := *r.env.Planner
	planner.Meshes = meshes
	if planner.Settings.Deep && r.dryRun != nil {
		planner.Evidence.Drift = map[types.UID][]string{}
		planner.Evidence.AddDrift(w, r.dryRun)
	}
	e := evaluation{step: planner.Judge(ns, w, budgets, r.env.Cluster.Now())}
	if m := meshes.Get(e.step.Mesh); m != nil {
		surveyed := r.env.Planner.Meshes.Get(m.Name()).Certificates()
		e.trustChanged = !m.Certificates().Same(surveyed) || m.Name() == fleet.Linkerd && r.env.Admission.IssuerChanged.Load()
	}
	return e, nil
}

func (r *Restart) namespace() (*fleet.Namespace, []fleet.Budget, error) {
	ns, budgets, err := r.env.Cluster.Namespace(r.step.Workload.Namespace)
	if errors.Is(err, contract.ErrForbidden) {
		// An account with rights in a few namespaces cannot watch namespaces.
		return r.step.Namespace, r.step.Budgets, nil
	}
	return ns, budgets, err
}

// meshNotReady reports whether the mesh is all that the workload waits for.
func (e evaluation) meshNotReady() bool {
	return e.step.Hold != nil && e.step.Hold.Cause == contract.MeshNotReady
}

// needsReplan reports whether the schedule's decisions about the planned step no longer hold.
func (e evaluation) needsReplan(planned *plan.Step) bool {
	wouldGo := len(e.step.Reasons) > 0 && e.step.Hold == nil
	return e.trustChanged || !e.step.Target.Same(planned.Target) || wouldGo && !e.step.FitsIn(planned)
}

// preflight asks for a dry run, and returns a hold unless the restart may go on. The pod is nil unless it agreed with the rules.
func (r *Restart) preflight(ctx context.Context, step *plan.Step) (*fleet.Pod, *contract.Hold, error) {
	if r.settings().Preflight == settings.PreflightOff {
		return nil, nil, nil
	}
	pod, err := r.follower.DryRun(ctx, step.Mesh)
	hold, err := r.note(r.env.Planner.Preflight(step, pod, err))
	if hold != nil {
		return nil, hold, err
	}
	return pod, nil, err
}
