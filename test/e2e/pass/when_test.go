package pass_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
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

func TestNothingStartsAfterTheWindowCloses(t *testing.T) {
	s := newShop(t, "first", "second")
	s.upgrade()
	release := s.hold()

	p, closes := s.beginInAClosingWindow()
	// The pass dates its Lease by the clock that it holds the window against.
	s.Eventually("the window to close", func() bool { return s.lease().Spec.RenewTime.After(closes) })
	release()
	s.Expect(p.Wait(), incomplete, "first restarted", "second deferred window")
	s.ExpectPatched("first")
}

// beginInAClosingWindow returns a pass whose first restart began shortly before its window closes, and
// that moment by the pass's clock. A machine too slow to begin one in the time left is given more.
func (s *shop) beginInAClosingWindow() (*rig.Process, time.Time) {
	s.T.Helper()
	for left := 3 * time.Second; left < kube.Patience; left *= 2 {
		// Windows close on a whole minute, so the server's clock, which remesh goes by, is set to just before one.
		closesHere := time.Now().Add(left)
		closes := closesHere.Add(time.Hour).Truncate(time.Minute).UTC()
		window := closes.Add(-time.Hour).Format("15:04") + "-" + closes.Format("15:04")
		p := s.StartRun("--window", window, "--kubeconfig", s.aheadBy(closes.Sub(closesHere)))
		s.Eventually("a restart, or the end of the pass", func() bool { return len(s.rolled()) > 0 || p.Exited() })
		if !p.Exited() {
			return p, closes
		}
		// The server tells its time in whole seconds.
		if time.Until(closesHere) > time.Second {
			s.T.Fatal("the pass ended while its window was open")
		}
		s.Expect(p.Wait(), incomplete, with("deferred window", "first", "second")...)
	}
	s.T.Fatal("no pass began a restart in its window")
	return nil, time.Time{}
}

// aheadBy returns a kubeconfig for the same cluster, behind a proxy that dates its answers later.
func (s *shop) aheadBy(skew time.Duration) string {
	s.T.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.KubeconfigFor(rig.Namespace, rig.Account))
	s.Must(err)
	target, err := url.Parse(config.Host)
	s.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	s.Must(err)
	proxy.FlushInterval = -1
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(answer *http.Response) error {
		answer.Header.Set("Date", time.Now().Add(skew).UTC().Format(http.TimeFormat))
		return nil
	}
	server := httptest.NewServer(proxy)
	s.T.Cleanup(server.Close)
	path := filepath.Join(s.T.TempDir(), "config")
	s.Must(clientcmd.WriteToFile(api.Config{
		CurrentContext: "c", Contexts: map[string]*api.Context{"c": {Cluster: "c"}}, Clusters: map[string]*api.Cluster{"c": {Server: server.URL}},
	}, path))
	return path
}
