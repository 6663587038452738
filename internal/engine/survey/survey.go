// Package survey reads a cluster and plans for it. It takes no lock and stores nothing.
package survey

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
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Survey is one look at the cluster, with the plan made from it. It does not change once it is returned.
type Survey struct {
	Reducer  *fleet.Reducer
	Snapshot *fleet.Snapshot
	Planner  *plan.Planner
	Plan     *plan.Plan
	// Cured lists the failures that a dry run has cleared.
	Cured []fleet.Ref
	// Gaps keep the outcome from being converged; Warnings do not.
	Gaps, Warnings []string
}

// Surveyor takes the surveys of one pass, and spares the later ones the dry runs of the earlier.
type Surveyor struct {
	// Settings has the pass's own Scope, narrowed by its event.
	Settings settings.Settings
	Source   Source
	// Live is nil for saved files, whose settings must turn dry runs off.
	Live   Live
	Prober Prober
	Meshes *Meshes
	// Self is the pod that remesh runs in, and Started when the pass began.
	Self    fleet.ObjectName
	Started time.Time
	// RotationAnnounced is set when the pass's event reports a rotation.
	RotationAnnounced bool
	// Handled reports whether the pass has a result for the workload already.
	Handled func(fleet.Ref) bool

	dryRuns map[fleet.Ref]dryRun
}

// Take surveys the cluster, given what earlier passes have stored.
func (v *Surveyor) Take(ctx context.Context, state ledger.State) (*Survey, error) {
	planner := &plan.Planner{Settings: v.Settings, Self: v.Self, State: state}
	planner.Evidence.Leaf = v.Prober.Leaf
	planner.Evidence.Forced = func(ns *fleet.Namespace, w *fleet.Workload, name fleet.Mesh) time.Time {
		return state.Forced(ns, w, name, v.Started)
	}
	s := &Survey{Reducer: fleet.NewReducer(v.Settings.Deep), Planner: planner}
	steps := []func(context.Context, *Survey) error{v.readMeshes, v.readFleet, v.readCertificates, v.readExposure, v.findDrift, v.makePlan}
	for _, step := range steps {
		if err := step(ctx, s); err != nil {
			return nil, err
		}
	}
	s.Gaps = append(s.Gaps, s.Snapshot.Gaps...)
	// Probes and dry runs that were cut short look like ones that failed.
	return s, context.Cause(ctx)
}

// Meshes returns those that are installed and in scope.
func (s *Survey) Meshes() mesh.Set { return InScope(s.Planner.Meshes, s.Planner.Settings.Scope) }

func (v *Surveyor) readMeshes(ctx context.Context, s *Survey) (err error) {
	s.Planner.Meshes, err = v.Meshes.Get(ctx)
	for _, m := range s.Meshes() {
		s.Warnings = append(s.Warnings, m.Warnings()...)
	}
	return err
}

// makePlan plans, fetches what only the stale workloads make worth fetching, and plans again if that can matter.
func (v *Surveyor) makePlan(ctx context.Context, s *Survey) error {
	s.Plan = s.Planner.Plan(s.Snapshot, v.Source.Now())
	again := false
	for _, refine := range []func(context.Context, *Survey) (bool, error){v.readCRDs, v.readPlacement, v.proveCures} {
		changed, err := refine(ctx, s)
		if err != nil {
			return err
		}
		again = again || changed
	}
	if again {
		s.Plan = s.Planner.Plan(s.Snapshot, v.Source.Now())
	}
	return nil
}

func (v *Surveyor) readCRDs(ctx context.Context, s *Survey) (bool, error) {
	if len(s.Plan.Steps) == 0 {
		return false, nil
	}
	pending, err := v.Meshes.checkCRDs(ctx)
	if err != nil || !pending {
		return false, err
	}
	s.Planner.Meshes, err = v.Meshes.Get(ctx)
	return true, err
}

func (v *Surveyor) readPlacement(ctx context.Context, s *Survey) (bool, error) {
	var claimsIn []string
	withNodes := false
	for _, step := range s.Plan.Steps {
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
	s.Planner.Placement, err = v.Source.Placement(ctx, slices.Compact(claimsIn), withNodes)
	if errors.Is(err, contract.ErrForbidden) {
		s.Warnings = append(s.Warnings, "remesh assumes that a rollout would stall if its extra pod needs a volume or a free node: "+err.Error())
		return true, nil
	}
	return true, err
}
