package pass

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/rollout"
)

// probePatience is how long a replacement that is Ready gets to show its certificate.
const probePatience = 10 * time.Second

// sighting is one judgement of a restart under way.
type sighting struct {
	rollout.Status
	judgement
	superseded bool
}

// track follows the restart to a verdict.
func (f *flight) track(ctx context.Context) error {
	var doneAt time.Time
	for doubted := false; ; {
		changed := f.meshes.changes()
		s, err := f.sight(ctx)
		wake := s.Recheck.Sub(f.client.Now())
		switch {
		case err != nil:
			return err
		case s.Step == nil:
			f.abandon(nil)
			f.landing.begun = false
			return nil
		case s.Failure != nil && !doubted:
			// Before a failure counts, make sure that it is not a watch that lags or has died.
			if err := f.lookAfresh(ctx); err != nil {
				return err
			}
			doubted = true
			continue
		case s.Failure != nil:
			return f.fail(ctx, s)
		case s.Done && f.unprobed(s):
			doneAt = cmp.Or(doneAt, time.Now())
			wake = time.Second / 2
			if time.Since(doneAt) > probePatience {
				f.warn("the certificates of some replacement pods could not be probed, so their restarts prove nothing about the issuer")
				f.succeed(s, false)
				return nil
			}
			f.await("its new pods to show their certificates")
			f.prober.Probe(ctx, s.Fresh, 0)
			if !f.unprobed(s) {
				continue
			}
		case s.Done && f.showsNewIssuer(ctx, s):
			f.newIssuer.Store(true)
			continue
		case s.Done:
			f.succeed(s, len(s.Fresh) > 0)
			return nil
		case s.Evict != nil:
			var over bool
			wake, over, err = f.evict(ctx, s)
			if over || err != nil {
				return err
			}
		default:
			f.await(s.Waiting)
		}
		doubted = false
		if !pause(ctx, wake, f.follower.Changed, changed) {
			return ctx.Err()
		}
	}
}

func (f *flight) sight(ctx context.Context) (s sighting, err error) {
	w := f.follower.Workload()
	if w == nil {
		return s, nil
	}
	s.judgement, err = f.judge(ctx, w)
	if err != nil || s.Step == nil {
		return s, err
	}
	s.superseded = s.moved || !s.Target.Same(f.tracker.Attempt.Target)
	s.Status = f.tracker.Judge(w, s.Finding, s.superseded, f.client.Now())
	return s, nil
}

func (f *flight) lookAfresh(ctx context.Context) error {
	if _, err := f.meshes.refresh(ctx); err != nil {
		return err
	}
	return f.follow(ctx)
}

// unprobed reports whether the restart was for a certificate that some new pod has not shown yet.
func (f *flight) unprobed(s sighting) bool {
	reasons := f.tracker.Attempt.Reasons
	return f.prober != nil && !s.superseded && (slices.Contains(reasons, contract.CertExpired) || slices.Contains(reasons, contract.IssuerRotated)) &&
		slices.ContainsFunc(s.Fresh, func(p *fleet.Pod) bool { return f.prober.Leaf(p) == nil })
}

// showsNewIssuer looks at the new pods' certificates while a rotation is under way and the issuer is known only
// from leaves: they are the first to show that it was switched, perhaps too early.
func (f *flight) showsNewIssuer(ctx context.Context, s sighting) bool {
	t := f.survey.planner.Evidence.Trust[s.Mesh]
	if s.superseded || !t.Verdict.Guessed {
		return false
	}
	f.prober.Probe(ctx, s.Fresh, leafAge)
	return slices.ContainsFunc(s.Fresh, func(p *fleet.Pod) bool { return t.Verdict.Belies(f.prober.Leaf(p), t.Bundle) })
}

func (f *flight) succeed(s sighting, proved bool) {
	ref := s.Workload.Ref
	target := f.tracker.Attempt.Target
	l := &f.landing
	l.proved = proved && !s.superseded
	l.final = !s.superseded
	if s.superseded {
		l.replan = true
		l.hold = &contract.Hold{Cause: contract.TimeBudget, Detail: "its target changed during its restart", NextStep: laterPass}
	}
	verified := l.proved
	f.usedBudgets()
	f.book.later(func(state *ledger.State) {
		state.Drop(ref)
		if verified {
			state.Verify(target)
		}
	})
}

// abandon ends an attempt that neither worked nor failed, and leaves nothing under way.
func (f *flight) abandon(hold *contract.Hold) {
	ref := f.step.Workload.Ref
	f.landing.hold = hold
	f.landing.final = hold != nil
	f.book.later(func(state *ledger.State) { state.Drop(ref) })
}

func (f *flight) fail(ctx context.Context, s sighting) error {
	w := s.Workload
	failure := *s.Failure
	// StatefulSets and DaemonSets say only in Events that they cannot create a pod.
	if failure.Cause == contract.Timeout && w.Unready() == nil && w.Status.CannotCreate == "" {
		if complaint, err := f.live.FailedCreate(ctx, w); err == nil && complaint != "" {
			failure.Detail += "; " + complaint
		}
	}
	f.landing.hold = &failure
	f.landing.final = true
	entry := ledger.Entry{Workload: w.Ref, UID: w.UID, Attempt: f.tracker.Attempt, Failure: ledger.NewFailure(failure)}
	f.book.later(func(state *ledger.State) {
		state.Put(entry)
		// A dry run may clear this failure, and must not thereby let a full batch go.
		if failure.Cause == contract.StillStale {
			state.Doubt(entry.Attempt.Target)
		}
	})
	if err := f.book.flush(ctx); err != nil && !errors.Is(err, context.Canceled) {
		f.log.Warn().Err(err).Msg("failure not stored yet")
	}
	return nil
}
