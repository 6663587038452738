package restart

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

const (
	// probeTimeout is how long a replacement that is Ready gets to show its certificate, and probeAgain how often it is asked.
	probeTimeout = 10 * time.Second
	probeAgain   = time.Second / 2
)

// verify ends a restart whose pods are all new and Ready, once their certificates have been seen where they matter.
func (r *Restart) verify(ctx context.Context, o observation) (result Result, wake time.Duration) {
	switch {
	case o.superseded:
		return r.finish(replan("its target changed during its restart")), 0
	case r.unprobed(o):
		return r.probeNewPods(ctx, o)
	case r.showsNewIssuer(ctx, o):
		r.env.Admission.IssuerChanged.Store(true)
		return Result{}, 0
	case len(o.status.Fresh) == 0:
		return r.finish(Result{Outcome: Restarted}), 0
	}
	return r.finish(Result{Outcome: Verified}), 0
}

// unprobed reports whether the restart was for a certificate that some new pod has not shown yet.
func (r *Restart) unprobed(o observation) bool {
	reasons := r.tracker.Attempt.Reasons
	forCertificate := slices.Contains(reasons, contract.CertExpired) || slices.Contains(reasons, contract.IssuerRotated)
	return forCertificate && r.settings().Probe != settings.ProbeOff &&
		slices.ContainsFunc(o.status.Fresh, func(p *fleet.Pod) bool { return r.env.Prober.Leaf(p) == nil })
}

func (r *Restart) probeNewPods(ctx context.Context, o observation) (result Result, wake time.Duration) {
	r.readyAt = cmp.Or(r.readyAt, time.Now())
	if time.Since(r.readyAt) > probeTimeout {
		r.warnings = append(r.warnings, "the certificates of some replacement pods could not be probed, so their restarts prove nothing about the issuer")
		return r.finish(Result{Outcome: Restarted}), 0
	}
	r.waitFor(ctx, "its new pods to show their certificates")
	r.env.Prober.Probe(ctx, o.status.Fresh, 0)
	if r.unprobed(o) {
		return Result{}, probeAgain
	}
	return Result{}, 0
}

// showsNewIssuer looks at the new pods' certificates while a rotation is under way and the issuer is known only
// from leaves: they are the first to show that it was switched, perhaps too early.
func (r *Restart) showsNewIssuer(ctx context.Context, o observation) bool {
	t := r.env.Planner.Evidence.Trust[o.step.Mesh]
	if !t.Verdict.Guessed {
		return false
	}
	r.env.Prober.Probe(ctx, o.status.Fresh, survey.LeafAge)
	return slices.ContainsFunc(o.status.Fresh, func(p *fleet.Pod) bool { return t.Verdict.Belies(r.env.Prober.Leaf(p), t.Bundle) })
}

// finish frees the restart's budgets and its entry, and stores what it proved.
func (r *Restart) finish(result Result) Result {
	ref := r.step.Workload.Ref
	target := r.tracker.Attempt.Target
	r.env.Admission.use(r.step.Budgets)
	r.env.State.Enqueue(func(state *ledger.State) {
		state.Drop(ref)
		if result.Outcome == Verified {
			state.Verify(target)
		}
	})
	return result
}
