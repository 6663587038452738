// Package rollout judges a restart that is under way, by its pods.
package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/recipe"
)

// Tracker follows one attempt.
type Tracker struct {
	Attempt ledger.Attempt
	// Generation is the workload's after the patch. What was seen of it before says nothing.
	Generation int64
	Timeout    time.Duration

	progress progress
	evicted  *fleet.Pod
}

// Status is a judgement at one moment.
type Status struct {
	Done    bool
	Failure *contract.Hold
	// Waiting says what is missing, while the restart is neither done nor failed.
	Waiting string
	// Evict is a pod to evict now.
	Evict *fleet.Pod
	// Recheck is when the judgement can change although nothing in the cluster does.
	Recheck time.Time
	// Fresh holds the live pods that were made since the attempt.
	Fresh []*fleet.Pod
}

// Judge looks at the workload as it is now, with its diagnosis. superseded says that the target has
// changed since the attempt, so that its new pods are stale through no fault of theirs.
func (t *Tracker) Judge(w *fleet.Workload, f mesh.Finding, superseded bool, now time.Time) Status {
	v := t.view(w, f, superseded)
	deadline := t.progress.advance(v, t.Attempt.At, now).Add(t.Timeout)
	s := Status{Fresh: v.fresh, Recheck: deadline}
	s.Waiting = "its controller to see the change"
	if w.Generation >= t.Generation {
		s.Failure = t.failure(v)
		s.Waiting = t.waiting(v)
		s.Done = s.Failure == nil && s.Waiting == ""
		if s.Failure != nil || s.Done {
			return s
		}
		victim, at := t.victim(v)
		if victim != nil && now.Before(at) {
			s.Recheck = at
		} else {
			s.Evict = victim
		}
	}
	if s.Evict == nil && !now.Before(deadline) {
		s.Failure = timeout(w, fmt.Sprintf("no progress for %s, waiting for %s", t.Timeout, s.Waiting))
	}
	return s
}

// Evicted notes an eviction, so that the next one waits for this pod to go although a watch may lag.
func (t *Tracker) Evicted(p *fleet.Pod, now time.Time) {
	t.evicted = p
	t.progress.at = now
}

// view sorts a workload's pods by what the attempt has made of them.
type view struct {
	*fleet.Workload
	finding mesh.Finding
	// fresh pods are live and were made since the attempt, and spoiled are those of them that are stale.
	fresh, spoiled []*fleet.Pod
	// due pods are live and still to be replaced; leaving ones are old and terminating.
	due, leaving []*fleet.Pod
}

func (t *Tracker) view(w *fleet.Workload, f mesh.Finding, superseded bool) view {
	v := view{Workload: w, finding: f}
	for _, p := range w.Pods {
		fresh := Fresh(t.Attempt, p)
		stale := slices.Contains(f.Stale, p)
		switch {
		case p.Terminating || t.evicted != nil && p.UID == t.evicted.UID:
			if !fresh {
				v.leaving = append(v.leaving, p)
			}
		case fresh:
			v.fresh = append(v.fresh, p)
			if stale && !superseded {
				v.spoiled = append(v.spoiled, p)
			}
		case recipe.Of(t.Attempt.Method).ReplacesByAge, stale && !superseded:
			v.due = append(v.due, p)
		}
	}
	return v
}

// Fresh reports whether a pod was made since the attempt. It goes by the stamp where pods carry one. Other
// attempts begin on a whole second, since that is all that a pod's age shows.
func Fresh(a ledger.Attempt, p *fleet.Pod) bool {
	if recipe.Of(a.Method).MarksPods() {
		return p.Stamp == a.Stamp() || p.Created.After(a.At.Add(clockSlack))
	}
	return !p.Created.Before(a.At)
}

// clockSlack is how far our clock may trail the API server's without our knowing.
const clockSlack = 2 * time.Second

func (t *Tracker) waiting(v view) string {
	s := v.Status
	switch pod := v.Unready(); {
	case !s.Observed:
		return "its controller to see the change"
	case v.Paused && v.Rolling():
		return "its rollouts to be resumed"
	case pod != nil:
		return "pod " + pod.Name + ", which " + pod.Trouble.Message
	case s.CannotCreate != "" && (v.Rolling() || !v.Healthy()):
		return "a pod that cannot be created: " + s.CannotCreate
	case len(v.leaving) > 0:
		return "pod " + v.leaving[0].Name + " to terminate"
	case len(v.due) > 0:
		return words.Count(len(v.due), "old pod") + " to be replaced"
	case s.Unfinished != "":
		return "its controller: " + s.Unfinished
	case v.Rolling() || !v.Healthy():
		return fmt.Sprintf("its pods: %d of %d updated, %d available", s.Updated, v.Replicas, s.Available)
	}
	return ""
}

// victim picks the next pod to evict, and says from when it may go.
func (t *Tracker) victim(v view) (*fleet.Pod, time.Time) {
	unready := func(p *fleet.Pod) bool { return !p.Ready }
	if len(v.due) == 0 || len(v.leaving) > 0 || !v.Status.Observed || slices.ContainsFunc(v.fresh, unready) {
		return nil, time.Time{}
	}
	var at time.Time
	for _, p := range v.fresh {
		at = latest(at, p.Since.Add(v.MinReady))
	}
	broken := slices.IndexFunc(v.due, unready)
	switch {
	case !recipe.Of(t.Attempt.Method).Evicts:
		// A StatefulSet and Argo's restarter wait for an unready pod to become Ready, and do not replace it.
		if t.Attempt.Mend && (v.Kind == fleet.StatefulSet || v.Kind == fleet.Rollout) && broken >= 0 {
			return v.due[broken], at
		}
	case broken >= 0 && t.Attempt.Mend:
		return v.due[broken], at
	case v.Unready() == nil && len(v.Live()) >= v.Replicas:
		return v.due[len(v.due)-1], at
	}
	return nil, time.Time{}
}
