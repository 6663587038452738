// Package peers runs the parties to an exchange of events in the end-to-end tests: serve, a sink and a NATS server.
package peers

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/schematest"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Sink receives summaries with the SDK's parser, which shares no code with remesh's.
type Sink struct {
	URL string
	// Refuse makes the sink answer 403, which is not retried.
	Refuse atomic.Bool
	events chan event.Event
}

// NewSink listens until the test ends.
func NewSink(t testing.TB) *Sink {
	s := &Sink{events: make(chan event.Event, 1024)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e, err := cehttp.NewEventFromHTTPRequest(r)
		if err != nil {
			t.Errorf("the sink got no event: %v", err)
		}
		if err != nil || s.Refuse.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		s.events <- *e
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Next waits for the next event.
func (s *Sink) Next(t testing.TB) (event.Event, contract.Summary) {
	t.Helper()
	select {
	case e := <-s.events:
		return e, SummaryIn(t, e)
	case <-time.After(kube.Patience):
		t.Fatal("no summary reached the sink")
		return event.Event{}, contract.Summary{}
	}
}

// SummaryIn checks a summary event against the contract and the published schema, and returns its data.
func SummaryIn(t testing.TB, e event.Event) (summary contract.Summary) {
	t.Helper()
	if err := e.Validate(); err != nil {
		t.Fatal(err)
	}
	if err := e.DataAs(&summary); err != nil {
		t.Fatal(err)
	}
	if e.Type() != "dev.remesh.pass.finished" || e.Extensions()["outcome"] != string(summary.Outcome) || e.Extensions()["triggerid"] != summary.Trigger.ID {
		t.Errorf("the attributes do not fit the data: %v", e)
	}
	if err := schematest.Check(t, schematest.Summary, e.Data()); err != nil {
		t.Error(err)
	}
	return summary
}
