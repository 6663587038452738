package faults_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/faults/proxy"
	"github.com/remesh-dev/remesh/test/testbed"
)

// expectNoPolling checks that a pass whose rollouts stand still asks nothing from one renewal of its Lease to the next.
func (w *world) expectNoPolling() {
	w.T.Helper()
	renewal := proxy.All(proxy.Writes, proxy.Path("leases"))
	renewals := w.proxy.Inject(renewal, proxy.Slow(0))
	w.awaitHits(renewals, 1)
	others := w.proxy.Inject(proxy.Not(renewal), proxy.Slow(0))
	w.awaitHits(renewals, renewals.Hits()+1)
	if others.Hits() > 0 {
		w.T.Errorf("a pass that had only to wait made %d requests", others.Hits())
	}
}

func TestBrokenWatchesCatchUpWithWhatTheyMissed(t *testing.T) {
	w := newWorld(t, four)
	pass, release := w.midway()
	w.expectNoPolling()
	arrived, reconnect := w.stall(proxy.All(proxy.Watches, proxy.Path("pods")))
	w.proxy.DropConnections()
	arrived()
	release()
	w.Settle("shop")
	reconnect()

	w.expectRestarted(pass.Wait(), four...)
	w.expectWell(four...)
}

func TestAWatchThatIsGoneIsListedAgain(t *testing.T) {
	w := newWorld(t, four)
	pass, release := w.midway()
	// No watch of the shop resumes, so only lists can show that the rollouts have ended.
	gone := w.proxy.Inject(proxy.All(proxy.Watches, proxy.Path("namespaces/shop")), proxy.Expire)
	w.proxy.BreakWatches()
	w.awaitHits(gone, 4)
	release()

	w.expectRestarted(pass.Wait(), four...)
	w.expectWell(four...)
}

func TestAnOptOutIsHonouredWhileItsWatchIsDown(t *testing.T) {
	w := newWorld(t, four[:3], "d")
	// d restarts last, although its namespace sorts first.
	w.EditNamespace("depot", testbed.Annotation("remesh.dev/wave", "1"))
	pass, release := w.midway()
	arrived, reconnect := w.stall(proxy.All(proxy.Watches, func(r *http.Request) bool { return r.URL.Path == "/api/v1/namespaces" }))
	defer reconnect()
	w.proxy.BreakWatches()
	arrived()
	w.EditNamespace("depot", testbed.Annotation("remesh.dev/skip", "true"))
	release()

	w.Expect(pass.Wait(), contract.Converged, "a restarted", "b restarted", "c restarted", "d skipped opted-out")
	w.ExpectPatched("a", "b", "c")
}

func TestAPassOutlivesARestartOfTheAPIServer(t *testing.T) {
	w := newWorld(t, four)
	// The proxy would hide the refused connections.
	pass, release := w.midway("--kubeconfig", w.direct)
	w.RestartAPIServer()
	release()

	w.expectRestarted(pass.Wait(), four...)
	w.expectWell(four...)
	if most := w.PodEvents().In("shop").MostRolling(); most != concurrency {
		t.Errorf("%d workloads rolled at once, want %d", most, concurrency)
	}
}

// An API server that has just started refuses everyone until it has loaded the roles.
func TestRefusalsJustAfterAnOutageAreNotBelieved(t *testing.T) {
	w := newWorld(t, four)
	stranger := proxy.As(w.stranger())
	var rules []*proxy.Rule
	for _, sort := range []proxy.Match{allPods, proxy.DryRuns, proxy.Patches} {
		rules = append(rules, w.proxy.Inject(proxy.All(sort, proxy.First(1)), stranger), w.proxy.Inject(proxy.All(sort, proxy.First(1)), proxy.HangUp))
	}

	w.expectRestarted(w.Run(), four...)
	tried := slices.DeleteFunc(w.Audit(), func(e testbed.AuditEntry) bool { return !e.DryRun || e.Code != http.StatusCreated })
	if len(tried) < len(four) {
		t.Errorf("%d restarts had %d dry runs", len(four), len(tried))
	}
	w.expectWell(four...)
	w.expectMet(rules...)
}
