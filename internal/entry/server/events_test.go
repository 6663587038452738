package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

func TestNoRefusedEventStartsAPass(t *testing.T) {
	f := &fixture{}
	f.settings.Token = "s3cret"
	f.settings.Scope.Namespaces = []string{"shop"}
	f.start(t)
	post := func(data string, pairs ...string) answer {
		return f.post(data, append(pairs, "Authorization", "Bearer s3cret")...)
	}
	chunked := io.MultiReader(strings.NewReader("{}" + strings.Repeat(" ", cloudevent.MaxBytes-1)))
	for _, c := range []struct {
		got          answer
		status       int
		text, header string
	}{
		{post(`{"namespace":"shop"}`), 400, `"namespace"`, ""},
		{post("", "ce-type", "other%1B[2J"), 400, "mesh-upgraded, trust-anchor-rotated, timer", ""},
		{post("", "ce-", "x"), 400, "not the name of an attribute", ""},
		{f.do(http.MethodPost, "/?dryRun=true", nil, "Authorization", "Bearer s3cret"), 400, "dryRun is sent in the URL", ""},
		{f.post(""), 401, "credentials are required", "WWW-Authenticate"},
		{f.post("", "Authorization", "Bearer s3cret-not"), 401, "not valid", "WWW-Authenticate"},
		{post(`{"namespaces":"bank"}`), 403, "bank", ""},
		{post(`{"force":true}`), 403, "force", ""},
		{f.do(http.MethodPost, "/other", nil), 404, "", ""},
		{f.do(http.MethodPut, "/", nil), 405, "POST", "Allow"},
		{f.do(http.MethodOptions, "/", nil), 405, "POST", "Allow"},
		{f.do(http.MethodPost, "/", chunked, "Authorization", "Bearer s3cret"), 413, "2 MiB", ""},
		{post("[]", "Content-Type", "application/cloudevents-batch+json"), 415, "batches", ""},
		{post("{}", "ce-type", "dev.remesh.pass.finished", "Prefer", "reply"), 204, "", ""},
	} {
		if c.got.status != c.status || !strings.Contains(c.got.body, c.text) || c.header != "" && c.got.header.Get(c.header) == "" {
			t.Errorf("got %+v, want a %d with %q and the header %q", c.got, c.status, c.text, c.header)
		}
	}
	if f.passes.Load() != 0 {
		t.Errorf("%d passes ran", f.passes.Load())
	}
	if got := post("{}" + strings.Repeat(" ", cloudevent.MaxBytes-2)); got.status != 200 {
		t.Errorf("an event of exactly 2 MiB: got %+v", got)
	}
	if log := f.log.String(); strings.Contains(log, "s3cret") || strings.Contains(log, "\x1b") {
		t.Errorf("the log holds a token or a control character:\n%q", log)
	}
}

func TestTheAnswerFollowsHowThePassEnded(t *testing.T) {
	for fault, status := range map[contract.Fault]int{
		contract.Unusable: 200, contract.Misconfigured: 200, contract.Locked: 429, contract.Unreachable: 503, contract.Interrupted: 503,
	} {
		f := (&fixture{pass: func(_ context.Context, s *contract.Summary) error {
			s.Outcome = contract.OutcomeFailed
			s.Message = "the cause"
			return &contract.PassError{Fault: fault, Err: errors.New("the cause")}
		}}).start(t)
		got := f.post("")
		acknowledged := got.header.Get("Ce-Outcome") == "failed" && got.header.Get("Retry-After") == ""
		if got.status != status || !strings.Contains(got.body, "the cause") || acknowledged != (status == 200) {
			t.Errorf("fault %d: got %+v, want %d", fault, got, status)
		}
	}
}

func TestTheSinkGetsTheSummaryAndTheSenderOnlyIfItAsks(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	delivered := make(chan event.Event, 2)
	f := &fixture{deliver: func(_ context.Context, e event.Event) error { delivered <- e; return nil }}
	f.settings.Overrides = map[string]string{"cluster": "prod", "outcome": "forged"}
	f.start(t)
	if got := f.post("", "traceparent", parent); got.status != 204 || got.body != "" || len(delivered) != 1 {
		t.Fatalf("got %+v, and %d summaries at the sink", got, len(delivered))
	}
	want := "map[cluster:prod outcome:converged traceparent:" + parent + " triggerid:1]"
	if got := fmt.Sprint((<-delivered).Extensions()); got != want {
		t.Errorf("the extensions are %s", got)
	}
	got := f.post("", "Prefer", "wait=10, Reply")
	if got.status != 200 || len(delivered) != 1 || got.body != string((<-delivered).Data()) {
		t.Errorf("got %+v", got)
	}
}

func TestAnUndeliveredSummaryIsLoggedWholeAndNotAcknowledged(t *testing.T) {
	f := (&fixture{
		deliver: func(context.Context, event.Event) error { return errors.New("the sink is down") },
		pass: func(_ context.Context, s *contract.Summary) error {
			for i := range 3000 {
				s.Workloads = append(s.Workloads, contract.Workload{Name: fmt.Sprint("app-", i)})
			}
			return nil
		},
	}).start(t)
	if got := f.post("", "Prefer", "reply"); got.status != 503 || got.header.Get("Retry-After") == "" || !strings.Contains(got.body, "the sink is down") {
		t.Errorf("got %+v", got)
	}
	if !strings.Contains(f.log.String(), `"app-2999"`) {
		t.Error("the log lacks the end of the summary")
	}
}
