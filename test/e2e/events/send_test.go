package events

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

func TestSendPrintsTheSummaryAndExitsAsRunWould(t *testing.T) {
	r := rig.New(t)
	peers.NewShop(r.Bed).Outdate()
	token := "REMESH_TOKEN_FILE=" + writeFile(t, "token", "s3cret\n")
	server := peers.Serve(t, with(r.Env, token), "serve")
	send := func(args ...string) rig.Result {
		return rig.Start(t, []string{token}, "", append([]string{"send", "mesh-upgraded", "--to", server.URL}, args...)...).Wait()
	}
	planned := send("-n", "shop", "--dry-run", "--strict")
	wantExit(t, planned, 3, "")
	r.Contains(planned.Stdout, "web")
	wantExit(t, send("--force"), 2, "REMESH_ALLOW_FORCE")
	wantExit(t, send("--token-file", writeFile(t, "token", "other")), 2, "401")
	wantExit(t, send("--mesh", "istio"), 1, "")
	r.ExpectPatched()

	r.Expect(send("--strict", "-o", "json"), contract.Converged, "web restarted")
}

func TestSendToABroker(t *testing.T) {
	received := make(chan http.Header, 10)
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusAccepted
		received <- r.Header
		if len(received) == 1 {
			status = http.StatusServiceUnavailable
		}
		w.WriteHeader(status)
	}))
	defer broker.Close()
	send := func(args ...string) rig.Result {
		return rig.Start(t, []string{"TRACEPARENT=" + traceParent}, "", append([]string{"send", "timer", "--to", broker.URL}, args...)...).Wait()
	}
	for args, text := range map[string]string{
		"--version=": "--version is empty", "--namespaces=": "empty", "--mesh=consul": "linkerd, istio", "--anchor=abc": "SHA-256",
		"--selector=tier=web": "cannot travel", "--to=remesh": "not an HTTP address", "--ca-file=/": "--ca-file", "second": "one event type",
	} {
		wantExit(t, send(strings.Fields(args)...), 2, text)
	}
	if len(received) > 0 {
		t.Fatal("a refused command sent its event")
	}
	wantExit(t, send(), 0, "no summary came back")
	wantExit(t, send("--strict"), 3, "none came back")
	if first, again := <-received, <-received; first.Get("Ce-Id") != again.Get("Ce-Id") || again.Get("Ce-Traceparent") != traceParent {
		t.Errorf("sent %v, then %v", first, again)
	}
	broker.Close()
	wantExit(t, send("--retries", "0"), 1, "check --to")
}
