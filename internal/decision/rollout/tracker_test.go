package rollout_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/rollout"
)

var began = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return began.Add(time.Duration(n) * time.Minute) }

func tracker(method ledger.Method) *rollout.Tracker {
	return &rollout.Tracker{Attempt: ledger.Attempt{At: began, Method: method}, Generation: 2, Timeout: 10 * time.Minute}
}

func pod(name string, created int, ready bool) *fleet.Pod {
	p := &fleet.Pod{Name: name, UID: types.UID(name), Created: minute(created), Since: minute(created), Ready: ready}
	if !ready {
		p.Trouble = &fleet.Trouble{Message: "is not Ready"}
	}
	return p
}

// settled is a workload whose status says that all is done, whatever its pods say.
func settled(pods ...*fleet.Pod) *fleet.Workload {
	return &fleet.Workload{
		Generation: 2, Replicas: len(pods), Pods: pods, Template: fleet.Template{Stamp: tracker("").Attempt.Stamp()},
		Status: fleet.Status{Observed: true, Total: len(pods), Updated: len(pods), Available: len(pods)},
	}
}

func stale(pods ...*fleet.Pod) mesh.Finding { return mesh.Finding{Stale: pods} }

func TestAStatusProvesNothingAlone(t *testing.T) {
	old := pod("old", -60, true)
	before := settled(pod("new", 1, true))
	before.Generation = 1
	if s := tracker(ledger.Restamp).Judge(before, stale(), false, minute(1)); s.Done || s.Failure != nil {
		t.Errorf("a status from before the patch: %+v", s)
	}
	if s := tracker(ledger.Restamp).Judge(settled(old), stale(old), false, minute(1)); s.Done || s.Failure != nil {
		t.Errorf("a finished status beside an old pod: %+v", s)
	}
}

func TestTheTimeoutRunsFromTheLastProgressByThePodsOwnTimes(t *testing.T) {
	old := pod("old", -60, true)
	w := settled(old, pod("first", 8, true), pod("second", 15, false))
	for now, timedOut := range map[int]bool{24: false, 26: true} {
		if s := tracker(ledger.Restamp).Judge(w, stale(old), false, minute(now)); (s.Failure != nil) != timedOut {
			t.Errorf("adopted at minute %d: %+v", now, s)
		}
	}
}

func TestAPodThatFlapsMakesNoProgress(t *testing.T) {
	old := pod("old", -60, true)
	track := tracker(ledger.Restamp)
	var last rollout.Status
	for now := 1; now <= 13; now++ {
		flapping := pod("new", 1, now%2 == 0)
		flapping.Since = minute(now)
		last = track.Judge(settled(old, flapping), stale(old), false, minute(now))
	}
	if last.Failure == nil || last.Failure.Cause != contract.Timeout {
		t.Errorf("after 13 minutes: %+v", last)
	}
}

func TestANewPodThatIsStaleFailsUnlessTheTargetMoved(t *testing.T) {
	fresh := pod("new", 1, true)
	if s := tracker(ledger.Restamp).Judge(settled(fresh), stale(fresh), false, minute(2)); s.Failure == nil || s.Failure.Cause != contract.StillStale {
		t.Errorf("for the same target: %+v", s)
	}
	if s := tracker(ledger.Restamp).Judge(settled(fresh), stale(fresh), true, minute(2)); !s.Done {
		t.Errorf("for a new target: %+v", s)
	}
}

func TestSomeoneElsesRestartIsNoRevert(t *testing.T) {
	old := pod("old", -60, true)
	for stamp, reverted := range map[string]bool{"": true, minute(-60).Format(time.RFC3339): true, minute(1).Format(time.RFC3339): false} {
		w := settled(old)
		w.Template.Stamp = stamp
		if s := tracker(ledger.Restamp).Judge(w, stale(old), false, minute(2)); (s.Failure != nil) != reverted {
			t.Errorf("stamp %q: %+v", stamp, s)
		}
	}
}

func TestTheNextEvictionWaitsForALaggingWatchAndMinReadySeconds(t *testing.T) {
	a := pod("a", -60, true)
	b := pod("b", -60, true)
	track := tracker(ledger.Evict)
	track.Evicted(track.Judge(settled(a, b), stale(a, b), false, began).Evict, began)
	if s := track.Judge(settled(a, b), stale(a, b), false, began); s.Evict != nil {
		t.Errorf("%s is evicted while the first eviction does not show yet", s.Evict.Name)
	}
	w := settled(a, pod("c", 1, true))
	w.MinReady = time.Minute
	if s := track.Judge(w, stale(a), false, minute(1)); s.Evict != nil || !s.Recheck.Equal(minute(2)) {
		t.Errorf("before minReadySeconds: %+v", s)
	}
	if s := track.Judge(w, stale(a), false, minute(2)); s.Evict != a {
		t.Errorf("after minReadySeconds: %+v", s)
	}
}
