// Package dispatch takes an event through its pass to the delivered summary, for every transport.
package dispatch

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/handlers"
	"github.com/remesh-dev/remesh/internal/pass"
	"github.com/remesh-dev/remesh/internal/refusal"
	"github.com/remesh-dev/remesh/internal/report"
	"github.com/remesh-dev/remesh/internal/settings"
	"github.com/remesh-dev/remesh/internal/transport/sink"
	"github.com/remesh-dev/remesh/internal/transport/wire"
)

// ErrOwnSummary is an event that is acknowledged without a pass, since a broker may hand our summaries back.
var ErrOwnSummary = errors.New("the event is one of remesh's own summaries, and starts no pass")

// Order is what remains of an accepted event; its body is not kept.
type Order struct {
	Request pass.Request
	Trace   wire.Trace
}

// Accept checks an event. The error is ErrOwnSummary or a refusal.
func Accept(e event.Event, s settings.Settings) (Order, error) {
	if e.Type() == handlers.FinishedType {
		return Order{}, ErrOwnSummary
	}
	request, err := handlers.Request(e, s)
	if err != nil {
		return Order{}, err
	}
	request.Arrived = time.Now()
	return Order{Request: request, Trace: wire.TraceOf(e)}, nil
}

// Worker runs passes and delivers their summaries.
type Worker struct {
	Run func(context.Context, pass.Request) (report.Summary, error)
	// Deliver is nil where there is no sink. It must bound its own time.
	Deliver func(context.Context, event.Event) error
	// Extensions are added to each summary event.
	Extensions map[string]string
	// Observe, if set, hears of each result.
	Observe func(Result)
	Log     zerolog.Logger
}

// NewWorker wires the real pass and the configured sink. It makes no cluster call.
func NewWorker(s settings.Settings, log zerolog.Logger) Worker {
	w := Worker{Run: pass.New(s, log).Run, Extensions: s.Overrides, Log: log}
	if s.Sink != "" {
		w.Deliver = sink.New(s.Events).Deliver
	}
	return w
}

// Result is how a pass ended. Senders that shared the pass share it, and must not change it.
type Result struct {
	Order   Order
	Summary report.Summary
	// Event carries the summary, cut to size.
	Event event.Event
	// Fault is why the pass could not run to its end.
	Fault error
	// Undelivered is why the sink does not have the summary.
	Undelivered error
}

// Do runs one pass. Cancelling ctx stops the pass, whose summary is still delivered.
func (w Worker) Do(ctx context.Context, order Order) Result {
	r := Result{Order: order}
	r.Summary, r.Fault = w.Run(ctx, order.Request)
	r.Event, r.Undelivered = handlers.Finished(r.Summary)
	order.Trace.Attach(&r.Event)
	for name, value := range w.Extensions {
		if _, ours := r.Event.Extensions()[name]; !ours {
			r.Event.SetExtension(name, value)
		}
	}
	if w.Deliver != nil && r.Undelivered == nil {
		r.Undelivered = w.Deliver(context.WithoutCancel(ctx), r.Event)
	}
	if r.Undelivered != nil {
		w.Log.Error().Str("passId", r.Summary.PassID).Err(r.Undelivered).Interface("summary", r.Summary).Msg("the summary was not delivered")
	}
	if w.Observe != nil {
		w.Observe(r)
	}
	return r
}

// Is reports whether the pass ended with this fault.
func (r Result) Is(fault pass.Fault) bool {
	failure, ok := errors.AsType[*pass.Error](r.Fault)
	return ok && failure.Fault == fault
}

// Refusal returns nil if the event may be acknowledged, and else why it should be sent again.
func (r Result) Refusal() error {
	switch {
	case r.Is(pass.Locked):
		return &refusal.Error{Status: http.StatusTooManyRequests, Err: r.Fault}
	case r.Is(pass.Unreachable), r.Is(pass.Interrupted):
		return &refusal.Error{Status: http.StatusServiceUnavailable, Err: r.Fault}
	case r.Undelivered != nil:
		return &refusal.Error{Status: http.StatusServiceUnavailable, Err: r.Undelivered}
	}
	return nil
}
