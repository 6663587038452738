package function

import (
	"context"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/handlers"
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/pass"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
	"github.com/remesh-dev/remesh/internal/output/notify"
)

// Handle is Accept and then Submit. remesh's own commands take the steps one by one, since they let go of the
// event's body, or ask a question, in between.

// Config is how remesh's own commands set a Function up. Its types are internal, so other programs use New.
type Config struct {
	Settings settings.Settings
	Log      zerolog.Logger
	// RunPass and Deliver stand in for the real pass and the configured sink. Deliver must bound its own time.
	RunPass func(context.Context, contract.Request) (Summary, error)
	Deliver func(context.Context, event.Event) error
	// Observe, if set, hears how each pass ended.
	Observe func(contract.PassResult)
}

// With returns a Function for the configuration, and makes no cluster call.
func With(c Config) *Function {
	if c.RunPass == nil {
		c.RunPass = pass.New(c.Settings, c.Log).Run
	}
	if c.Deliver == nil && c.Settings.Sink != "" {
		c.Deliver = notify.NewSink(c.Settings.Events).Deliver
	}
	f := &Function{config: c}
	f.queue = newQueue(f.Run)
	return f
}

// Accept checks an event, and returns the request for its pass. The error is a refusal, or says that the event
// is one of remesh's own summaries.
func (f *Function) Accept(e event.Event) (contract.Request, error) {
	if e.Type() == handlers.FinishedType {
		return contract.Request{}, contract.ErrOwnSummary
	}
	request, err := handlers.Request(e, f.config.Settings)
	if err != nil {
		return contract.Request{}, err
	}
	request.Arrived = time.Now()
	request.Trace = cloudevent.TraceOf(e)
	return request, nil
}

// Run runs the request's pass at once, and delivers its summary. Cancelling ctx stops the pass, whose summary
// is still delivered.
func (f *Function) Run(ctx context.Context, request contract.Request) contract.PassResult {
	c := f.config
	r := contract.PassResult{Request: request}
	if f.faults != nil {
		r.Fault = f.faults
		return r
	}
	r.Summary, r.Fault = c.RunPass(ctx, request)
	if request.Ended != nil {
		request.Ended()
	}
	r.Event, r.Undelivered = handlers.Finished(r.Summary)
	cloudevent.AttachTrace(&r.Event, request.Trace)
	for name, value := range c.Settings.Overrides {
		if _, ours := r.Event.Extensions()[name]; !ours {
			r.Event.SetExtension(name, value)
		}
	}
	if c.Deliver != nil && r.Undelivered == nil {
		r.Undelivered = c.Deliver(context.WithoutCancel(ctx), r.Event)
	}
	if r.Undelivered != nil {
		c.Log.Error().Str("passId", r.Summary.PassID).Err(r.Undelivered).Interface("summary", r.Summary).Msg("the summary was not delivered")
	}
	if c.Observe != nil {
		c.Observe(r)
	}
	return r
}
