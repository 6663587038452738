package pass_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/test/memcluster"
)

func TestTheCanaryGoesAloneAndEachFreeSlotIsRefilledAtOnce(t *testing.T) {
	fleet := []app{{Name: "a"}, {Name: "b", PodStart: 5 * time.Minute}, {Name: "c"}, {Name: "d"}}
	onCluster(t, fleet, func(s scene) {
		got := s.run("CONCURRENCY", "2")
		s.expect(got, contract.Converged, "a restarted", "b restarted", "c restarted", "d restarted")
		s.expectWrites("0s patch a", "2m0s patch b", "2m0s patch c", "4m0s patch d")
		s.expectTook(got, 12*time.Minute)
		if state := s.state(); len(state.Entries) > 0 || len(state.Canaries) != 1 || s.cluster.Locked() {
			s.Errorf("it left the state %+v, locked: %t", state, s.cluster.Locked())
		}
	})
}

func TestANightOfRestartsKeepsToItsConcurrency(t *testing.T) {
	var fleet []app
	for i := range 300 {
		fleet = append(fleet, app{Name: fmt.Sprint("app", i), Replicas: 1 + i%5, PodStart: time.Duration(1+i%7) * time.Minute})
	}
	onCluster(t, fleet, func(s scene) {
		got := s.run("CONCURRENCY", "7", "PROBE", "off")
		if got.Outcome != contract.Converged || got.Counts.Restarted != 300 || len(s.cluster.Writes()) != 300 || s.cluster.MostAtOnce() != 7 {
			s.Errorf("%s after %d writes, with %d at once", got.Message, len(s.cluster.Writes()), s.cluster.MostAtOnce())
		}
	})
}

func TestACrashingReleaseReachesThreeAndItsRollbackHealsThem(t *testing.T) {
	fleet := apps("a", "b", "c", "d")
	for i := range fleet {
		fleet[i].CrashesOn = memcluster.New
	}
	onCluster(t, fleet, func(s scene) {
		for range 2 {
			s.expect(s.run(), contract.OutcomeFailed, "a failed crash", "b failed crash", "c failed crash", "d deferred halted")
			s.expectWrites("0s patch a", "1m0s patch b", "2m0s patch c")
		}
		s.upgradeTo(memcluster.Old)
		s.expect(s.run(), contract.Converged, "a restarted", "b restarted", "c restarted")
	})
}

func TestARestartThatStillWaitsDoesNotPatchOnceTheBreakerHasTripped(t *testing.T) {
	fleet := []app{{Name: "a"}, {Name: "b", CrashesOn: memcluster.New}, {Name: "c"}}
	onCluster(t, fleet, func(s scene) {
		s.cluster.Before = func(call string) error {
			if call == "dry-run c" {
				time.Sleep(90 * time.Second)
			}
			return nil
		}
		s.expect(s.run("MAX_FAILURES", "1"), contract.OutcomeFailed, "a restarted", "b failed crash", "c deferred halted")
		s.expectWrites("0s patch a", "2m0s patch b")
	})
}

func TestNothingStartsOnceTheWindowHasClosed(t *testing.T) {
	onCluster(t, apps("a", "b", "c"), func(s scene) {
		got := s.run("WINDOW", "00:00-00:03", "CONCURRENCY", "1")
		s.expect(got, contract.Incomplete, "a restarted", "b restarted", "c deferred window")
		s.expectWrites("0s patch a", "2m0s patch b")
	})
}

// elsewhere leaves a long rollout under way in another namespace than shop.
func elsewhere(t *testing.T, test func(scene)) {
	t.Helper()
	onCluster(t, []app{{Name: "slow", Namespace: "other", Replicas: 60}, {Name: "web"}}, func(s scene) {
		s.interruptedAfter(time.Second, contract.Request{Namespaces: []string{"other"}})
		test(s)
	})
}

var onlyShop = contract.Request{Namespaces: []string{"shop"}}

func TestAPassWakesForTheWindowsEndThoughNoRestartEnds(t *testing.T) {
	elsewhere(t, func(s scene) {
		got := s.runFor(s.Context(), onlyShop, "WINDOW", "00:00-00:20")
		s.expect(got, contract.Incomplete, "web deferred window")
		s.expectTook(got, 20*time.Minute-time.Second)
	})
}

func TestARolloutInAnotherScopeTakesASlotAndGetsNoRow(t *testing.T) {
	elsewhere(t, func(s scene) {
		s.expect(s.runFor(s.Context(), onlyShop, "CONCURRENCY", "1"), contract.Converged, "web restarted")
		s.expectWrites("0s patch slow", "1h0m0s patch web")
	})
}

func TestARolloutInAnotherScopeIsNotWaitedForEvenIfItsWatchHangs(t *testing.T) {
	elsewhere(t, func(s scene) {
		target := s.state().Entries[0].Attempt.Target
		if err := s.cluster.ChangeState(func(state *ledger.State) error { state.Verify(target); return nil }); err != nil {
			s.Fatal(err)
		}
		s.cluster.Unanswered = "other"
		got := s.runFor(s.Context(), onlyShop)
		s.expect(got, contract.Converged, "web restarted")
		s.expectTook(got, 2*time.Minute)
		if entries := s.state().Entries; len(entries) != 1 || entries[0].Workload.Name != "slow" {
			s.Errorf("the state has %+v", entries)
		}
	})
}

func TestAPauseLetsTheRolloutFinishAndStartsNoOther(t *testing.T) {
	onCluster(t, apps("a", "b", "c"), func(s scene) {
		time.AfterFunc(time.Second, func() {
			_ = s.cluster.ChangeState(func(state *ledger.State) error { state.Paused = "now"; return nil })
		})
		s.expect(s.run(), contract.Incomplete, "a restarted", "b deferred stopped", "c deferred stopped")
		s.expectWrites("0s patch a")
	})
}

func TestAnOutageEndsThePassAndKeepsTheEntryOfAnUnansweredPatch(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		s.refuse("patch a", contract.ErrUnreachable)
		got := s.run()
		s.expect(got, contract.OutcomeFailed, "a deferred stopped", "b deferred stopped")
		s.expectFault(got, contract.Unreachable)
		if len(s.state().Entries) != 1 {
			s.Errorf("the state is %+v", s.state())
		}
		s.cluster.Before = nil
		s.expect(s.run(), contract.Converged, "a restarted", "b restarted")
	})
}

func TestProgressCountsEachRestartOnceAndInOrder(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		var told []string
		s.runFor(s.Context(), contract.Request{Progress: func(p contract.Progress) {
			told = append(told, fmt.Sprintf("%d/%d %s %s", p.Done, p.Total, p.Workload.Name, cmp.Or(string(p.Workload.Result), "waits")))
		}})
		if want := []string{"0/2 a waits", "1/2 a restarted", "1/2 b waits", "2/2 b restarted"}; !slices.Equal(slices.Compact(told), want) {
			s.Errorf("told %q, want %q", told, want)
		}
	})
}

func TestAnEventThatCannotBeRecordedHoldsNoSlotAndIsAWarning(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		s.cluster.Before = func(call string) error {
			if strings.HasPrefix(call, "event") {
				time.Sleep(time.Minute)
			}
			return nil
		}
		got := s.run()
		s.expect(got, contract.Converged, "a restarted", "b restarted")
		s.expectWrites("0s patch a", "2m0s patch b")
		if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "Events could not be recorded") {
			s.Errorf("the warnings are %q", got.Warnings)
		}
	})
}

func TestABudgetWhoseStatusTrailsTheLastRestartIsGivenAMoment(t *testing.T) {
	for _, c := range []struct {
		lag     time.Duration
		outcome contract.Outcome
		row     string
	}{
		{time.Second, contract.Converged, "b restarted"},
		{time.Hour, contract.Incomplete, "b deferred disruption-budget"},
	} {
		onCluster(t, []app{{Name: "a", Budget: "both"}, {Name: "b", Budget: "both"}}, func(s scene) {
			time.AfterFunc(time.Second, func() { s.cluster.Allow("both", 0) })
			time.AfterFunc(2*time.Minute+c.lag, func() { s.cluster.Allow("both", 1) })
			surveys := 0
			s.cluster.Before = func(call string) error {
				if strings.HasPrefix(call, "read workloads") {
					surveys++
				}
				return nil
			}
			got := s.run("METHOD", "evict")
			s.expect(got, c.outcome, "a restarted", c.row)
			if surveys != 2 {
				s.Errorf("%d surveys, want one before the restarts and one after", surveys)
			}
		})
	}
}
