package pass_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/test/memcluster"
)

// These tests are about what one pass leaves to the next: failures, attempts and rollouts under way.

var onlyOther = contract.Request{Namespaces: []string{"other"}}

// expectPatched checks which workloads were written to so far, in order, whenever that was.
func (s scene) expectPatched(want ...string) {
	s.Helper()
	var got []string
	for _, write := range s.cluster.Writes() {
		got = append(got, write[strings.LastIndex(write, " ")+1:])
	}
	if !slices.Equal(got, want) {
		s.Errorf("the writes were %q, want patches of %q", s.cluster.Writes(), want)
	}
}

func (s scene) expectVersion(want string, names ...string) {
	s.Helper()
	for _, name := range names {
		got := s.cluster.Versions(name)
		if !slices.Equal(got, []string{want}) {
			s.Errorf("%s has the proxies %q, want %s", name, got, want)
		}
	}
}

func (s scene) expectMostAtOnce(want int) {
	s.Helper()
	if s.cluster.MostAtOnce() != want {
		s.Errorf("%d workloads rolled at once, want %d", s.cluster.MostAtOnce(), want)
	}
}

// verifyTarget restarts the namespace canary, so that the next pass starts at full speed.
func (s scene) verifyTarget() {
	s.Helper()
	s.expect(s.runFor(s.Context(), contract.Request{Namespaces: []string{"canary"}}), contract.Converged, "canary restarted")
}

var canary = app{Name: "canary", Namespace: "canary"}

func TestAFailureCountsInEveryPassUntilItIsOver(t *testing.T) {
	ways := map[string]func(*memcluster.Cluster){
		"the workload recovers": func(c *memcluster.Cluster) {
			c.Mend("bad")
			time.Sleep(time.Hour)
		},
		"it is deleted": func(c *memcluster.Cluster) { c.Delete("bad") },
		"it is opted out": func(c *memcluster.Cluster) {
			c.ChangeWorkload("bad", func(w *fleet.Workload) { w.Annotations["remesh.dev/skip"] = "true" })
		},
	}
	for name, end := range ways {
		t.Run(name, func(t *testing.T) {
			onCluster(t, []app{{Name: "bad", CrashesOn: memcluster.New}, {Name: "web", Namespace: "other"}}, func(s scene) {
				s.expect(s.runFor(s.Context(), onlyShop, "MAX_FAILURES", "1"), contract.OutcomeFailed, "bad failed crash")
				narrow := s.runFor(s.Context(), onlyOther, "MAX_FAILURES", "1")
				s.expect(narrow, contract.OutcomeFailed, "web deferred halted")
				if !strings.Contains(narrow.Message, "deployment/bad in shop") {
					s.Errorf("the message does not name the failure: %s", narrow.Message)
				}

				end(s.cluster)
				s.expect(s.runFor(s.Context(), onlyOther, "MAX_FAILURES", "1"), contract.Converged, "web restarted")
				last := s.run("MAX_FAILURES", "1")
				if last.Outcome != contract.Converged {
					s.Errorf("a later pass is %s: %s", last.Outcome, last.Message)
				}
				s.expectPatched("bad", "web")
			})
		})
	}
}

func TestAFailedMemberDefersLaterWaves(t *testing.T) {
	later := app{Name: "later", CrashesOn: memcluster.New, Annotations: map[string]string{"remesh.dev/wave": "1"}}
	onCluster(t, []app{{Name: "bad", CrashesOn: memcluster.New}, later}, func(s scene) {
		for range 2 {
			s.expect(s.run(), contract.OutcomeFailed, "bad failed crash", "later deferred wave")
		}
		s.expectPatched("bad")
	})
}

func TestAFlappingTargetGetsSixRestartsADay(t *testing.T) {
	onCluster(t, apps("web"), func(s scene) {
		for i := range 6 {
			version := fmt.Sprint("v", i%2)
			s.upgradeTo(version)
			s.expect(s.run(), contract.Converged, "web restarted")
			s.expectVersion(version, "web")
		}
		s.upgradeTo("v0")
		s.expect(s.run(), contract.Incomplete, "web blocked too-many-attempts")
		s.expectPatched(slices.Repeat([]string{"web"}, 6)...)

		time.Sleep(24 * time.Hour)
		s.expect(s.run(), contract.Converged, "web restarted")
	})
}

func TestDryRunsThatKeepBeingWrongDoNotFeedMoreWorkloadsToTheInjector(t *testing.T) {
	onCluster(t, apps("a", "b", "c"), func(s scene) {
		s.cluster.ChangeMesh(func(m *memcluster.Mesh) { m.SkipsPods = true })
		for _, result := range []string{"failed still-stale", "failed still-stale", "blocked no-effect"} {
			s.expect(s.run("MAX_FAILURES", "1"), contract.OutcomeFailed, "a "+result, "b deferred halted", "c deferred halted")
			time.Sleep(10 * time.Minute)
		}
		s.expectPatched("a", "a")
		s.expectVersion(memcluster.Old, "b", "c")
	})
}

func TestAdoptedRolloutsThatHaveCrashedCountBeforeAnythingStarts(t *testing.T) {
	crashing := apps("a", "b", "c", "d", "e", "f")
	for i := range crashing {
		crashing[i].CrashesOn = memcluster.New
	}
	onCluster(t, append(crashing, canary), func(s scene) {
		s.verifyTarget()
		s.interruptedAfter(time.Second, contract.Request{}, "CONCURRENCY", "3")
		time.Sleep(time.Minute)

		s.expect(s.run(), contract.OutcomeFailed,
			"a failed crash", "b failed crash", "c failed crash", "d deferred halted", "e deferred halted", "f deferred halted")
		s.expectWrites("0s patch canary", "2m0s patch a", "2m0s patch b", "2m0s patch c")
	})
}

func TestANarrowPassCountsRestartsInFlightElsewhere(t *testing.T) {
	onCluster(t, []app{canary, {Name: "slow", PodStart: 5 * time.Minute}, {Name: "web", Namespace: "other"}}, func(s scene) {
		s.verifyTarget()
		s.interruptedAfter(time.Second, onlyShop, "CONCURRENCY", "1")

		s.expect(s.runFor(s.Context(), onlyOther, "CONCURRENCY", "1"), contract.Converged, "web restarted")
		s.expectWrites("0s patch canary", "2m0s patch slow", "12m0s patch web")
		s.expectMostAtOnce(1)
	})
}

func TestAPassThatWaitsBehindAnotherScopesRolloutEndsWhenTold(t *testing.T) {
	elsewhere(t, func(s scene) {
		// The executor hears of the signal and of the other restart's end in either order, so one try could pass by luck.
		for range 50 {
			got := s.interruptedAfter(time.Second, onlyShop)
			s.expect(got, contract.Incomplete, "web deferred stopped")
			s.expectTook(got, time.Second)
		}
	})
}

func TestOneStuckRestartHoldsOneSlotAndNoOtherWorkload(t *testing.T) {
	fleet := apps("a", "b", "c", "d", "e", "f", "g", "h")
	fleet[1].PodStart = 9 * time.Minute
	onCluster(t, fleet, func(s scene) {
		s.expect(s.run("CONCURRENCY", "2"), contract.Converged,
			"a restarted", "b restarted", "c restarted", "d restarted", "e restarted", "f restarted", "g restarted", "h restarted")
		s.expectWrites("0s patch a", "2m0s patch b", "2m0s patch c", "4m0s patch d", "6m0s patch e", "8m0s patch f", "10m0s patch g", "12m0s patch h")
		s.expectMostAtOnce(2)
	})
}
