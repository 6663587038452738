package faults_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/test/e2e/faults/proxy"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
)

func TestA429IsWaitedOut(t *testing.T) {
	w := newWorld(t, four)
	var rules []*proxy.Rule
	// Each of these is sent by one goroutine, so the next of its sort is its repeat.
	for _, sort := range []proxy.Match{
		proxy.All(proxy.Lists, proxy.Path("api/v1/pods")), proxy.All(proxy.Writes, proxy.Path("leases")), proxy.DryRuns, proxy.Patches,
	} {
		var mu sync.Mutex
		var arrivals []time.Time
		rules = append(rules, w.proxy.Inject(proxy.All(sort, proxy.First(2)), func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
			mu.Lock()
			defer mu.Unlock()
			arrivals = append(arrivals, time.Now())
			if len(arrivals) == 1 {
				proxy.Refuse(http.StatusTooManyRequests)(reply, r, server)
				return
			}
			if waited := arrivals[1].Sub(arrivals[0]); waited < time.Second {
				t.Errorf("%s %s came again after %s, before its Retry-After", r.Method, r.URL.Path, waited)
			}
			server.ServeHTTP(reply, r)
		}))
	}
	rules = append(rules, w.proxy.Inject(proxy.All(proxy.Watches, proxy.FirstOfEach()), proxy.Refuse(http.StatusTooManyRequests)))

	w.expectRestarted(w.Run(), four...)
	w.expectWell(four...)
	w.expectMet(rules...)
}

func TestEverySortOfRequestSurvivesA500(t *testing.T) {
	w := newWorld(t, four)
	rule := w.proxy.Inject(proxy.FirstOfEach(), proxy.Refuse(http.StatusInternalServerError))

	w.expectRestarted(w.Run(), four...)
	w.expectWell(four...)
	w.expectMet(rule)
}

func TestSlowRepliesOnlySlowThePass(t *testing.T) {
	w := newWorld(t, four)
	all := w.proxy.Inject(proxy.All(), proxy.Slow(30*time.Millisecond))
	arrived, release := w.stall(proxy.All(proxy.Patches, proxy.Path("b")))
	defer release()

	pass := w.StartRun()
	arrived()
	// The patch outlasts a renewal of the Lease, which must not queue behind it.
	renewals := w.proxy.Inject(proxy.All(proxy.Writes, proxy.Path("leases")), proxy.Slow(0))
	w.awaitHits(renewals, 1)
	release()
	w.expectRestarted(pass.Wait(), four...)
	w.expectWell(four...)
	w.expectMet(all)
}

func TestAWriteWhoseReplyIsLostCountsOnce(t *testing.T) {
	w := newWorld(t, four)
	w.Deployment("shop", "evicted", testbed.Replicas(2), testbed.Annotation("remesh.dev/method", "evict"))
	w.homes["evicted"] = "shop"
	w.Settle()
	w.upgrade(thirdProxy)
	w.ClearPodEvents()
	once := func(match proxy.Match, fault proxy.Fault) *proxy.Rule {
		return w.proxy.Inject(proxy.All(proxy.Writes, match, proxy.FirstOfEach()), fault)
	}
	rules := []*proxy.Rule{
		once(proxy.Path("deployments/a"), proxy.Applied(proxy.HangUp)),
		once(proxy.Path("deployments/b"), proxy.Applied(proxy.Refuse(http.StatusGatewayTimeout))),
		once(proxy.Path("deployments/c"), proxy.Truncate),
		once(proxy.Not(proxy.Path("deployments")), proxy.Applied(proxy.HangUp)),
		once(proxy.Path("deployments/evicted"), proxy.Applied(proxy.HangUp)),
	}

	all := []string{"a", "b", "c", "d", "evicted"}
	w.expectRestarted(w.Run(), all...)
	w.expectWell(all...)
	w.expectMet(rules...)
	if gone := w.PodEvents().Of("evicted").At(kubelet.Gone); len(gone) != 2 {
		t.Errorf("evicted lost %d pods, want its 2", len(gone))
	}
}
