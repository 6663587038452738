package pass

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/schedule"
	"github.com/remesh-dev/remesh/internal/engine/restart"
)

// converge restarts in rounds. Each begins with a fresh survey, so the last one shows what the restarts did.
func (p *Pass) converge(ctx context.Context) error {
	admission := restart.NewAdmission()
	for n := 1; ; n++ {
		// The pass may have waited long for the lock, and no watch covers the meshes between rounds.
		p.surveyor.Meshes.Expire()
		r, err := p.newRound(ctx)
		if err != nil {
			return err
		}
		if err := p.storeSurvey(ctx, r.survey); err != nil {
			return err
		}
		p.copyBundle(ctx, r)
		p.carryOver(r)
		p.last = r
		order := schedule.New(r.survey.Plan, r.holds, p.settings, r.survey.Planner.State)
		if n > maxRounds {
			order.Stop(contract.Postpone(contract.TimeBudget, "the cluster kept changing during the pass"))
		}
		changed, err := p.execute(ctx, r, order, admission)
		if err != nil || !changed || n > maxRounds {
			return err
		}
	}
}

// carryOver keeps a round from trying again what an earlier one has seen to the end.
func (p *Pass) carryOver(r *round) {
	for _, step := range r.survey.Plan.Steps {
		earlier := p.results[step.Workload.Ref]
		done := earlier.Final() && earlier.Target.Same(step.Target)
		switch {
		case done && earlier.Hold != nil:
			r.holds[step] = earlier.Hold
		case done && step.Hold == nil:
			r.holds[step] = contract.Postpone(contract.TimeBudget, "it was restarted in this pass, and is stale again")
		case step.Hold != nil && step.Hold.Cause == contract.MeshNotReady && !step.Workload.StandIn:
			// Its restart waits for the mesh, and evaluates it again.
			r.holds[step] = nil
		}
	}
}

// execute carries out a round's schedule, and reports whether another survey could show anything new.
func (p *Pass) execute(ctx context.Context, r *round, order *schedule.Schedule, admission *restart.Admission) (changed bool, err error) {
	order.Prune(p.cluster.Source.Now())
	if order.Left() == 0 {
		return false, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	p.surveyor.Meshes.Watch(ctx, p.cluster.Live)
	admission.IssuerChanged.Store(false)
	e := &executor{schedule: order, writer: p.lease.Writer, progress: p.request.Progress, env: restart.Env{
		PassID: p.id, Log: p.log, Cluster: p.lease.ForRestarts(ctx, r.survey), State: p.state,
		Planner: r.survey.Planner, Meshes: p.surveyor.Meshes, Prober: p.cluster.Prober, Admission: admission,
	}}
	err = e.run(ctx, func(step *plan.Step, result restart.Result) {
		changed = changed || result.Begun || result.Outcome == restart.Replan || result.Outcome == restart.NotNeeded
		p.recordResult(r, step, result)
	})
	cancel()
	e.wait()
	if e.eventsLost.Load() {
		p.warn("some Kubernetes Events could not be recorded; the log has the cause")
	}
	return changed, err
}

func (p *Pass) recordResult(r *round, step *plan.Step, result restart.Result) {
	p.warn(result.Warnings...)
	p.denied = cmp.Or(result.Denied, p.denied)
	if !step.InScope {
		return
	}
	ref := step.Workload.Ref
	if earlier := p.results[ref]; earlier.Begun && !result.Begun {
		result.Begun = true
		result.Row = earlier.Row
	}
	p.results[ref] = result
	r.ended[ref] = true
}

// copyBundle copies TRUST_BUNDLE into the namespaces that need it, before any pod is restarted that may mount it.
func (p *Pass) copyBundle(ctx context.Context, r *round) {
	source := p.settings.TrustBundle
	if source.Name == "" {
		return
	}
	into := slices.DeleteFunc(r.survey.Planner.MeshedNamespaces(r.survey.Snapshot), func(name string) bool { return name == source.Namespace })
	written, failed, err := p.lease.Writer.CopyBundle(ctx, source, into)
	if err != nil {
		r.gaps = append(r.gaps, fmt.Sprintf("REMESH_TRUST_BUNDLE is not copied, and its copies stay as they are: %v; restore it", err))
	}
	for _, namespace := range written {
		p.log.Info().Str("namespace", namespace).Str("configMap", source.Name).Msg("trust bundle copied")
	}
	for _, namespace := range slices.Sorted(maps.Keys(failed)) {
		r.warnings = append(r.warnings, fmt.Sprintf("ConfigMap %s in namespace %s is not a current copy of REMESH_TRUST_BUNDLE: %v", source.Name, namespace, failed[namespace]))
	}
}
