package pass_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/test/memcluster"
)

func TestTheNextPassAdoptsWhatAnInterruptedOneBegan(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		got := s.interruptedAfter(30*time.Second, contract.Request{})
		s.expect(got, contract.Incomplete, "a deferred stopped", "b deferred stopped")
		s.expectFault(got, contract.Interrupted)
		s.expectTook(got, 30*time.Second)
		s.expect(s.run(), contract.Converged, "a restarted", "b restarted")
		s.expectWrites("0s patch a", "2m0s patch b")
	})
}

func TestPassTimeoutEndsAPassWithoutAFault(t *testing.T) {
	onCluster(t, apps("a", "b", "c"), func(s scene) {
		got := s.run("PASS_TIMEOUT", "3m", "CONCURRENCY", "1")
		s.expect(got, contract.Incomplete, "a restarted", "b deferred time-budget", "c deferred time-budget")
		s.expectTook(got, 3*time.Minute)
		if got.err != nil || s.cluster.Locked() || len(s.state().Canaries) != 1 {
			s.Errorf("error %v, locked: %t, state %+v", got.err, s.cluster.Locked(), s.state())
		}
	})
}

func TestLosingTheLeaseEndsThePassAtOnce(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		time.AfterFunc(30*time.Second, s.cluster.TakeLease)
		got := s.run()
		s.expectFault(got, contract.Locked)
		s.expectTook(got, 30*time.Second)
		s.expectWrites("0s patch a")
	})
}

func TestALockThatNeverComesFreeFailsAnEventButNotATimer(t *testing.T) {
	for trigger, outcome := range map[string]contract.Outcome{settings.Timer: contract.Incomplete, settings.MeshUpgraded: contract.OutcomeFailed} {
		onCluster(t, apps("a"), func(s scene) {
			first := make(chan ran)
			go func() { first <- s.run() }()
			synctest.Wait()
			got := s.runFor(s.Context(), contract.Request{Trigger: contract.Trigger{Type: trigger}}, "READY_TIMEOUT", "1m")
			s.expect(got, outcome)
			s.expectFault(got, contract.Locked)
			s.expect(<-first, contract.Converged, "a restarted")
		})
	}
}

func TestAnEventWaitsForItsVersionUntilReadyTimeout(t *testing.T) {
	onCluster(t, apps("a"), func(s scene) {
		request := contract.Request{Version: "edge-3"}
		got := s.runFor(s.Context(), request, "READY_TIMEOUT", "10m")
		s.expect(got, contract.Incomplete, "a deferred mesh-not-ready")
		s.expectTook(got, 10*time.Minute)
		time.AfterFunc(10*time.Second, func() { s.upgradeTo("edge-3") })
		s.expect(s.runFor(s.Context(), request), contract.Converged, "a restarted")
		s.expectWrites("10m10s patch a")
	})
}

func TestRestartsShareOneWaitForAMeshThatIsNotReady(t *testing.T) {
	onCluster(t, apps("a", "b", "c"), func(s scene) {
		s.cluster.ChangeMesh(func(m *memcluster.Mesh) { m.NotReady = true })
		got := s.run("READY_TIMEOUT", "10m")
		s.expect(got, contract.Incomplete, "a deferred mesh-not-ready", "b deferred mesh-not-ready", "c deferred mesh-not-ready")
		s.expectTook(got, 10*time.Minute)
		s.expectWrites()
	})
}

func TestANewTargetInMidPassIsPlannedAnewAndGetsItsOwnCanary(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		time.AfterFunc(90*time.Second, func() { s.upgradeTo("edge-3") })
		got := s.run()
		s.expect(got, contract.Converged, "a restarted", "b restarted")
		s.expectWrites("0s patch a", "2m0s patch a", "4m0s patch b")
		if canaries := s.state().Canaries; len(canaries) != 1 || canaries[0].Version != "edge-3" {
			s.Errorf("verified are %+v", canaries)
		}
	})
}

func TestAPassEndsAlthoughTheMeshNeverStopsChanging(t *testing.T) {
	onCluster(t, apps("a"), func(s scene) {
		surveys := 0
		s.cluster.Before = func(call string) error {
			if strings.HasPrefix(call, "read workloads") {
				surveys++
			}
			if call == "follow a" {
				s.upgradeTo(fmt.Sprint("edge-", 10+surveys))
			}
			return nil
		}
		s.expect(s.run(), contract.Incomplete, "a deferred time-budget")
		s.expectWrites()
		if surveys != 9 {
			s.Errorf("%d surveys", surveys)
		}
	})
}

func TestWhatWasRefusedIsNotTriedAgainInTheSamePass(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		asked := 0
		s.cluster.Before = func(call string) error {
			if call != "dry-run a" {
				return nil
			}
			asked++
			return contract.ErrRejected
		}
		s.expect(s.run(), contract.Incomplete, "a blocked rejected", "b restarted")
		if asked != 1 {
			s.Errorf("it was dry-run %d times", asked)
		}
	})
}

func TestAMissingRightFailsOnlyAPassThatRestartedNothing(t *testing.T) {
	onCluster(t, apps("a", "b"), func(s scene) {
		s.refuse("patch a", contract.ErrForbidden)
		s.expect(s.run(), contract.Incomplete, "a blocked rejected", "b restarted")
		got := s.run()
		s.expect(got, contract.OutcomeFailed, "a blocked rejected")
		s.expectFault(got, contract.Unusable)
	})
}

func TestADryRunStoresNothingAndNamesEveryCanary(t *testing.T) {
	onCluster(t, apps("a", "b", "c", "d"), func(s scene) {
		for _, name := range []string{"c", "d"} {
			s.cluster.ChangeWorkload(name, func(w *fleet.Workload) {
				w.Template.Annotations = map[string]string{"config.linkerd.io/proxy-version": "edge-9"}
			})
		}
		s.refuse("store", errors.New("a dry run wrote"))
		got := s.runFor(s.Context(), contract.Request{DryRun: true}, "PREFLIGHT", "off")
		s.expect(got, contract.Incomplete, "a planned", "b planned", "c planned", "d planned")
		s.expectWrites()
		if f := got.Forecast; f.Canary != "shop/Deployment/a" || !slices.Equal(f.Canaries, []string{"shop/Deployment/a", "shop/Deployment/c"}) {
			s.Errorf("the forecast is %+v", f)
		}
	})
}

func TestOnlyAYesToThePlanRestartsAnything(t *testing.T) {
	onCluster(t, apps("a"), func(s scene) {
		answer := func(yes bool) contract.Request {
			return contract.Request{Confirm: func(plan contract.Summary) bool {
				s.expect(ran{Summary: plan}, contract.Incomplete, "a planned")
				return yes && !s.cluster.Locked()
			}}
		}
		s.expect(s.runFor(s.Context(), answer(false)), contract.Incomplete, "a planned")
		s.expectWrites()
		s.expect(s.runFor(s.Context(), answer(true)), contract.Converged, "a restarted")
	})
}

func TestAForcingEventRestartsOnceHoweverOftenItComes(t *testing.T) {
	onCluster(t, apps("a"), func(s scene) {
		s.upgradeTo(memcluster.Old)
		force := contract.Request{Force: true, Trigger: contract.Trigger{Source: "ci", ID: "1"}}
		s.expect(s.runFor(s.Context(), force), contract.Converged, "a restarted")
		time.Sleep(time.Hour)
		s.expect(s.runFor(s.Context(), force), contract.Converged)
	})
}

func TestABundleThatCannotBeCopiedKeepsThePassFromConverging(t *testing.T) {
	onCluster(t, apps("a"), func(s scene) {
		s.refuse("copy bundle", errors.New("it is missing"))
		s.expect(s.run("TRUST_BUNDLE", "pki/roots"), contract.Incomplete, "a restarted")
	})
}
