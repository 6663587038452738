package faults_test

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/faults/proxy"
	"github.com/remesh-dev/remesh/test/testbed"
)

var allPods = proxy.All(proxy.Lists, proxy.Path("api/v1/pods"))

func TestAListStartsOverWhenItsContinueTokenExpires(t *testing.T) {
	w := newWorld(t, four)
	pods := w.Plan().Counts.Pods
	w.proxy.Inject(proxy.Lists, proxy.Pages(2))
	w.proxy.Inject(proxy.All(proxy.LaterPages, proxy.FirstOfEach()), proxy.Expire)
	w.proxy.Inject(proxy.All(allPods, proxy.LaterPages, proxy.First(1)), proxy.Truncate)

	if got := w.Plan().Counts.Pods; got != pods {
		t.Errorf("the list that started over has %d pods, want %d", got, pods)
	}
	w.proxy.Inject(proxy.All(proxy.LaterPages, proxy.FirstOfEach()), proxy.Expire)
	w.expectRestarted(w.Run(), four...)
	if !slices.ContainsFunc(w.Audit(), func(e testbed.AuditEntry) bool { return e.Resource == "pods" && e.Code == http.StatusGone }) {
		t.Error("the API server never said 410")
	}
	w.expectWell(four...)
}

// The first page of pods holds only the mesh's own, which are current: whoever stops there sees nothing to do.
func TestAListThatFailsPartWayNeverReadsAsConverged(t *testing.T) {
	w := newWorld(t, four)
	w.proxy.Inject(proxy.Lists, proxy.Pages(2))
	for _, c := range []struct {
		name, resource string
		fault          proxy.Fault
	}{
		{"tokens keep expiring", "api/v1/pods", proxy.Expire},
		{"the right is withdrawn", "api/v1/pods", proxy.As(w.stranger())},
		{"a page is not found", "v1/deployments", proxy.Refuse(http.StatusNotFound)},
		{"pages are cut short", "api/v1/pods", proxy.Truncate},
		{"pages are hollow", "api/v1/pods", proxy.Hollow},
		{"the server fails", "v1/replicasets", proxy.Refuse(http.StatusInternalServerError)},
	} {
		t.Run(c.name, func(t *testing.T) {
			rule := w.proxy.Inject(proxy.All(proxy.Path(c.resource), proxy.LaterPages), c.fault)
			defer rule.Lift()
			pass := w.For(t).StartRun()
			// What may pass is retried for 45 seconds, so the test ends the pass itself.
			w.For(t).Eventually("the pass to end or to retry", func() bool { return pass.Exited() || rule.Hits() > 4 })
			pass.Stop(syscall.SIGTERM)
			if got := pass.Wait(); rule.Hits() == 0 || got.Outcome != contract.Incomplete && got.Outcome != contract.OutcomeFailed || len(got.Workloads) > 0 {
				t.Errorf("after %d spoiled pages the outcome is %q: %s", rule.Hits(), got.Outcome, got.Message)
			}
		})
	}
	w.ExpectPatched()
	w.expectRestarted(w.Run(), four...)
	w.expectWell(four...)
}
