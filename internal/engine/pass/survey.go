package pass

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/plan"
)

// survey is one look at the cluster, with the plan made from it.
type survey struct {
	round    int
	reducer  *fleet.Reducer
	snapshot *fleet.Snapshot
	planner  *plan.Planner
	plan     *plan.Plan
	// forecast is set by a dry run.
	forecast *contract.Forecast
	// cured lists the failures that a dry run has cleared.
	cured []fleet.Ref
	// gaps keep the outcome from being converged; warnings do not.
	gaps, warnings []string
}

func (p *pass) survey(ctx context.Context) (*survey, error) {
	s := &survey{reducer: fleet.NewReducer(p.settings.Deep), planner: &plan.Planner{Settings: p.settings, Self: ownPod()}}
	steps := []func(context.Context, *survey) error{
		p.readState, p.readMeshes, p.readFleet, p.readCertificates, p.readExposure, p.findDrift, p.makePlan,
	}
	for _, step := range steps {
		if err := step(ctx, s); err != nil {
			return nil, err
		}
	}
	s.gaps = append(s.gaps, s.snapshot.Gaps...)
	// Probes and dry runs that were cut short look like ones that failed.
	return s, context.Cause(ctx)
}

func (p *pass) readState(ctx context.Context, s *survey) (err error) {
	state := &s.planner.State
	if p.lock != nil {
		err = p.book.flush(ctx)
		if err == nil {
			*state, err = p.lock.State(ctx)
		}
	} else if *state, err = p.client.State(ctx, p.settings.StateNamespace); errors.Is(err, contract.ErrForbidden) {
		s.warnings = append(s.warnings, "this plan does not know of earlier passes: "+err.Error())
		err = nil
	} else if errors.Is(err, contract.ErrNoNamespace) {
		err = nil
	}
	if state.Damaged {
		p.warn("remesh-state is damaged and starts afresh; rollouts under way are found from the workloads' own records")
	}
	p.addForce(state)
	s.planner.Evidence.Forced = func(ns *fleet.Namespace, w *fleet.Workload, name fleet.Mesh) time.Time {
		return state.Forced(ns, w, name, p.started)
	}
	return err
}

func (p *pass) readMeshes(ctx context.Context, s *survey) (err error) {
	// A dry run has just read them; a real pass may have waited long for the lock since.
	if p.lock != nil {
		p.meshes.setStale(true)
	}
	s.planner.Meshes, err = p.meshes.get(ctx)
	for _, m := range p.inScope(s.planner.Meshes) {
		s.warnings = append(s.warnings, m.Warnings()...)
	}
	return err
}

// makePlan plans, fetches what only the stale workloads make worth fetching, and plans again if that can matter.
func (p *pass) makePlan(ctx context.Context, s *survey) error {
	s.plan = s.planner.Plan(s.snapshot, p.client.Now())
	again := false
	for _, refine := range []func(context.Context, *survey) (bool, error){p.readCRDs, p.readPlacement, p.proveCures} {
		changed, err := refine(ctx, s)
		if err != nil {
			return err
		}
		again = again || changed
	}
	if again {
		s.plan = s.planner.Plan(s.snapshot, p.client.Now())
	}
	if p.unserved != "" {
		for _, step := range s.plan.Steps {
			if step.Hold == nil {
				step.Hold = mesh.NotReadyHold(p.unserved)
			}
		}
	}
	return nil
}

func (p *pass) readCRDs(ctx context.Context, s *survey) (bool, error) {
	if len(s.plan.Steps) == 0 {
		return false, nil
	}
	pending, err := p.meshes.checkCRDs(ctx)
	if err != nil || !pending {
		return false, err
	}
	s.planner.Meshes, err = p.meshes.get(ctx)
	return true, err
}

func (p *pass) readPlacement(ctx context.Context, s *survey) (bool, error) {
	var claimsIn []string
	withNodes := false
	for _, step := range s.plan.Steps {
		if needs := step.Workload.Template.Needs; step.InScope && step.NeedsPlacement() {
			withNodes = withNodes || len(needs.Apart) > 0
			if len(needs.Claims) > 0 {
				claimsIn = append(claimsIn, step.Workload.Namespace)
			}
		}
	}
	if len(claimsIn) == 0 && !withNodes {
		return false, nil
	}
	var err error
	s.planner.Placement, err = p.client.Placement(ctx, slices.Compact(claimsIn), withNodes)
	if errors.Is(err, contract.ErrForbidden) {
		s.warnings = append(s.warnings, "surge pods that need a volume or a free node are taken to stall: "+err.Error())
		err = nil
	}
	return true, err
}

// queue takes on the plan, less what this pass has already seen to the end.
func (p *pass) queue(s *survey) *plan.Queue {
	for _, step := range s.plan.Steps {
		c, concluded := p.conclusions[step.Workload.Ref]
		switch {
		case concluded && c.final && c.target.Same(step.Target) && c.hold != nil:
			step.Hold = c.hold
		case concluded && c.final && c.target.Same(step.Target) && step.Hold == nil:
			step.Hold = &contract.Hold{Cause: contract.TimeBudget, Detail: "it was restarted in this pass, and is stale again", NextStep: laterPass}
		case step.Hold != nil && step.Hold.Cause == contract.MeshNotReady && !step.Workload.StandIn:
			// Its flight waits for the mesh, and judges it again.
			step.Hold = nil
		}
	}
	p.last = s
	return plan.NewQueue(s.plan, p.settings, s.planner.State)
}

// entryNamespaces returns those with an attempt in the state. They are read whatever the scope, so that
// a narrow pass counts restarts in flight and failures as a wide one would.
func entryNamespaces(state ledger.State) (names []string) {
	for _, entry := range state.Entries {
		names = append(names, entry.Workload.Namespace)
	}
	return names
}
