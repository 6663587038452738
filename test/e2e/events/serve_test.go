package events

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func TestAnEventWaitsForItsVersionRestartsAndReportsToTheSink(t *testing.T) {
	r := rig.New(t)
	shop := peers.NewShop(r.Bed)
	sink := peers.NewSink(t)
	server := peers.Serve(t, with(r.Env, "K_SINK="+sink.URL, `K_CE_OVERRIDES={"extensions":{"cluster":"prod"}}`), "serve")
	answered := make(chan peers.Answer, 1)
	go func() {
		answered <- server.Event(t, "mesh-upgraded", `{"version":"`+linkerd.NewVersion+`"}`, "ce-id", "upgrade", "traceparent", traceParent)
	}()
	r.Eventually("the pass to wait", func() bool { return strings.Contains(server.Stderr(), "waiting for the mesh") })

	// The waiting event holds neither the lock nor the queue.
	timer := replyOf(t, server.Post(t, structured("timer", "meanwhile", "null"), "Content-Type", "application/cloudevents+json", "Prefer", "reply"))
	if _, delivered := sink.Next(t); timer.Outcome != contract.Converged || delivered.PassID != timer.PassID || len(answered) > 0 {
		t.Fatalf("the timer's pass gave %+v", timer)
	}

	shop.Mesh.Upgrade(linkerd.NewVersion)
	wantStatus(t, <-answered, http.StatusNoContent, "")
	e, summary := sink.Next(t)
	r.Expect(rig.Result{Summary: summary}, contract.Converged, "web restarted")
	r.ExpectPatched("web")
	if summary.Trigger.ID != "upgrade" || e.Extensions()["cluster"] != "prod" || e.Extensions()["traceparent"] != traceParent {
		t.Errorf("got %v", e)
	}
	r.Contains(server.Stderr(), `"passId":"`+summary.PassID+`","namespace":"shop","kind":"Deployment","name":"web"`)
	r.Contains(server.Get(t, "/metrics").Body, `remesh_restarts_total{result="restarted"} 1`, `remesh_events_total{code="204"} 1`,
		`remesh_certificate_expiry_timestamp_seconds{kind="authority",mesh="linkerd"}`)

	sink.Refuse.Store(true)
	wantStatus(t, server.Event(t, "trust-anchor-rotated", ""), http.StatusServiceUnavailable, "the sink did not take the summary")
}

func TestAThousandEventsDuringAPassShareTheNext(t *testing.T) {
	r := rig.New(t)
	holdRestart(r, peers.NewShop(r.Bed))
	server := peers.Serve(t, r.Env, "serve")
	answers := make([]peers.Answer, 1001)
	var senders sync.WaitGroup
	for i := range answers {
		senders.Go(func() { answers[i] = server.Event(t, "timer", "", "ce-id", strconv.Itoa(i)) })
		if i == 0 {
			awaitRestart(r)
		}
	}
	r.Eventually("all to wait", func() bool { return strings.Contains(server.Get(t, "/metrics").Body, "remesh_events_waiting 1001") })
	r.ClearRule("hold")
	senders.Wait()
	served := map[string]int{}
	for _, answer := range answers {
		served[replyOf(t, answer).PassID]++
	}
	if first := replyOf(t, answers[0]); len(served) != 2 || served[first.PassID] != 1 || first.Counts.Restarted != 1 {
		t.Errorf("the passes answered %v", served)
	}
	r.ExpectPatched("web")
}

func TestABusyLockAndAShutdownAreNotAcknowledged(t *testing.T) {
	r := rig.New(t)
	holdRestart(r, peers.NewShop(r.Bed))
	sink := peers.NewSink(t)
	first := peers.Serve(t, with(r.Env, "K_SINK="+sink.URL), "serve")
	second := peers.Serve(t, r.Env, "serve", "--ready-timeout", "1s")
	answered := make(chan peers.Answer, 1)
	go func() { answered <- first.Event(t, "mesh-upgraded", "") }()
	awaitRestart(r)
	wantStatus(t, second.Event(t, "mesh-upgraded", ""), http.StatusTooManyRequests, "lock")

	first.Signal(syscall.SIGTERM)
	wantStatus(t, <-answered, http.StatusServiceUnavailable, "interrupted")
	if _, summary := sink.Next(t); first.Wait().Exit != 0 || summary.Outcome != contract.Incomplete {
		t.Errorf("exit status %d after %+v", first.Wait().Exit, summary)
	}

	r.ClearRule("hold")
	if again := replyOf(t, second.Event(t, "mesh-upgraded", "")); again.Outcome != contract.Converged {
		t.Errorf("the redelivery gave %+v", again)
	}
	r.ExpectPatched("web")
}

func TestOnlyListedAccountsWithTheAudienceMaySend(t *testing.T) {
	r := rig.New(t, "token-review")
	r.KubeconfigFor("default", "deployer")
	server := peers.Serve(t, with(r.Env, "REMESH_ALLOWED_SUBJECTS=default/deployer", "REMESH_TOKEN=static-s3cret"), "serve")
	good := peers.Token(r.Bed, "default", "deployer", "remesh")
	refused := map[string]int{
		peers.Token(r.Bed, "default", "default", "remesh"):  http.StatusForbidden,
		peers.Token(r.Bed, "default", "deployer"):           http.StatusUnauthorized,
		peers.Token(r.Bed, "default", "deployer", "others"): http.StatusUnauthorized,
		good[:len(good)-8]: http.StatusUnauthorized,
	}
	for token, status := range refused {
		wantStatus(t, server.Event(t, "timer", "", "Authorization", "Bearer "+token), status, "REMESH_")
	}
	for _, request := range r.Audit() {
		if request.Resource != "tokenreviews" {
			t.Errorf("a refused event led to %v", request)
		}
	}
	for _, token := range []string{good, "static-s3cret"} {
		r.Contains(replyOf(t, server.Event(t, "timer", "", "Authorization", "Bearer "+token)).Message, "no mesh")
	}
	if log := server.Stderr(); strings.Contains(log, good[:20]) || strings.Contains(log, "s3cret") {
		t.Error("a token is in the log")
	}
}

func TestServeWithoutAClusterIsUpAndAsksForARetry(t *testing.T) {
	server := peers.Serve(t, nil, "serve")
	wantStatus(t, server.Get(t, "/healthz"), http.StatusOK, "ok")
	wantStatus(t, server.Get(t, "/readyz"), http.StatusOK, "ok")
	wantStatus(t, server.Event(t, "timer", "", "ce-", "x"), http.StatusBadRequest, "attribute")
	wantStatus(t, server.Event(t, "timer", ""), http.StatusServiceUnavailable, "KUBECONFIG")
	wantExit(t, rig.Start(t, nil, "", "serve", "--listen", server.Address).Wait(), 2, "choose another address")
}

func TestServeWillNotStartInAClusterWithoutCredentials(t *testing.T) {
	wantExit(t, rig.Start(t, []string{"KUBERNETES_SERVICE_HOST=127.0.0.1"}, "", "serve").Wait(), 2, "REMESH_ALLOWED_SUBJECTS")
}

func TestPassesLeaveNoGoroutinesBehind(t *testing.T) {
	r := rig.New(t)
	peers.NewShop(r.Bed)
	server := peers.Serve(t, r.Env, "serve")
	goroutinesAfter := func(passes int) (n int) {
		for range passes {
			replyOf(t, server.Event(t, "timer", ""))
		}
		_, line, _ := strings.Cut(server.Get(t, "/metrics").Body, "\ngo_goroutines ")
		if _, err := fmt.Sscan(line, &n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	before := goroutinesAfter(2)
	goroutinesAfter(12)
	r.Eventually("the goroutines to end", func() bool { return goroutinesAfter(0) <= before+3 })
}
