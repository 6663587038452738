package pass_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/testbed"
	"github.com/remesh-dev/remesh/internal/testbed/linkerd"
)

func TestOnlyUrgentWorkloadsGoWhileTheWindowIsClosed(t *testing.T) {
	s := newShop(t, "calm", "crashing", "long-unready", "just-unready", "app-unready")
	s.StatefulSet("shop", "crashing-set")
	s.upgrade()
	old := func(names ...string) testbed.Filter {
		return testbed.All(testbed.In("shop", names...), testbed.WithProxy(oldProxy))
	}
	s.SetRule("1", old("crashing", "crashing-set"), testbed.Behavior{Crash: linkerd.ProxyContainer})
	s.SetRule("2", old("long-unready"), testbed.Behavior{Unready: linkerd.ProxyContainer, Since: 11 * time.Minute})
	s.SetRule("3", old("just-unready"), testbed.Behavior{Unready: linkerd.ProxyContainer, Since: 8 * time.Minute})
	s.SetRule("4", old("app-unready"), testbed.Behavior{Unready: testbed.AppContainer, Since: 11 * time.Minute})
	s.Env = append(s.Env, "REMESH_WINDOW="+closedWindow())

	run := s.Run()
	s.Expect(run, incomplete, append(with("restarted", "crashing", "crashing-set", "long-unready"),
		"calm deferred window", "just-unready deferred unhealthy", "app-unready deferred unhealthy")...)
	s.Contains(run.Workload("calm").NextStep, "It opens at")
	s.ExpectPatched("crashing", "crashing-set", "long-unready")
	s.Expect(s.Run("--urgent", "unhealthy"), incomplete, "app-unready restarted", "calm deferred window", "just-unready deferred unhealthy")

	zone, err := time.LoadLocation("Pacific/Chatham")
	s.Must(err)
	opens := time.Now().In(zone).Add(-time.Hour)
	open := fmt.Sprintf("%s; %s-%s Pacific/Chatham", closedWindow(), opens.Format("Mon 15:04"), opens.Add(23*time.Hour).Format("15:04"))
	s.Expect(s.Run("--window", open), incomplete, "calm restarted", "just-unready deferred unhealthy")
}

func TestWavesGoInOrderAndAHeldMemberDefersTheRest(t *testing.T) {
	s := newShop(t, "sick")
	wave := func(n string) testbed.Option { return testbed.Annotation("remesh.dev/wave", n) }
	s.StatefulSet("shop", "first", wave("-1"))
	s.Deployment("shop", "blocked", wave("-1"), recreate)
	s.Deployment("shop", "skipped", wave("-1"), testbed.Annotation("remesh.dev/skip", "true"))
	s.Deployment("shop", "second", testbed.Replicas(2))
	s.Deployment("shop", "a-last", wave(" 10"))
	s.Deployment("shop", "b-later", wave("2"))
	s.upgrade()
	s.SetRule("sick", testbed.In("shop", "sick"), testbed.Behavior{Unready: testbed.AppContainer})
	left := []string{"blocked blocked downtime", "skipped skipped opted-out"}
	held := append(with("deferred wave", "a-last", "b-later"), "sick deferred unhealthy")

	s.Expect(s.Plan(), incomplete, slices.Concat(left, held, with("planned", "first", "second"))...)
	s.Expect(s.Run(), incomplete, slices.Concat(left, held, with("restarted", "first", "second"))...)
	s.ClearRule("sick")
	s.Settle()
	s.Expect(s.Run(), incomplete, append(left, with("restarted", "sick", "a-last", "b-later")...)...)
	if order, most := s.rolled(), s.PodEvents().In("shop").Of(without(s.rolled(), "sick")...).MostRolling(); most != 1 ||
		!slices.Equal(order, []string{"first", "second", "sick", "b-later", "a-last"}) {
		t.Errorf("workloads rolled in the order %v, %d at once", order, most)
	}
}

func TestAFailedMemberDefersLaterWaves(t *testing.T) {
	s := newShop(t, "bad")
	s.Deployment("shop", "later", testbed.Annotation("remesh.dev/wave", "1"))
	s.breakRelease()
	s.upgrade()

	for range 2 {
		s.Expect(s.Run(), failed, "bad failed crash", "later deferred wave")
	}
	s.ExpectPatched("bad")
}

func TestPauseStopsARunningPassBeforeItsNextRestart(t *testing.T) {
	names := numbered("web", 3)
	s := newShop(t, names...)
	s.upgrade()
	release := s.hold()
	stopped := with("deferred stopped", names[1:]...)

	p := s.StartRun()
	s.awaitRolling(1)
	s.Remesh("pause")
	release()
	s.Expect(p.Wait(), incomplete, append(stopped, "web-00 restarted")...)
	s.Expect(s.Run(), incomplete, stopped...)
	s.Expect(s.Plan(), incomplete, stopped...)
	s.ExpectPatched("web-00")

	s.Remesh("resume")
	s.Expect(s.Run(), converged, with("restarted", names[1:]...)...)
}
