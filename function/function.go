// Package function is remesh as a library: a CloudEvent goes in, one restart pass runs, its summary comes out.
// It has the shape that Knative Functions expects of an instance.
package function

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/output/logging"
)

// Summary is the data of the event that Handle returns.
type Summary = contract.Summary

// Function runs passes. It is safe for concurrent use, and equal events that wait share one pass.
type Function struct {
	config Config
	faults error
	queue  *queue
}

// New reads the REMESH_* variables and makes no cluster call. Handle reports any fault in them. Logs go to stderr.
func New() *Function {
	s, faults := settings.Load(nil)
	log := logging.New(os.Stderr, s.LogLevel)
	for _, warning := range s.Warnings {
		log.Warn().Msg(warning)
	}
	f := With(Config{Settings: s, Log: log})
	if faults != nil {
		f.faults = fmt.Errorf("bad settings: %w", faults)
	}
	return f
}

// Handle runs the pass that the event asks for, sends the summary event to the sink if there is one, and returns it.
//
// A nil error acknowledges the event whatever the pass's outcome, which is in the summary. An error means that
// the event was refused, or should be sent again: the cluster or the sink was out of reach, or the lock was not
// free. A summary comes with it if a pass began. One of remesh's own summaries gives nil and nil.
//
// If ctx ends, Handle returns and the pass goes on; Stop ends passes.
func (f *Function) Handle(ctx context.Context, e event.Event) (*event.Event, error) {
	if err := cmp.Or(f.faults, ctx.Err()); err != nil {
		return nil, err
	}
	request, err := f.Accept(e)
	if errors.Is(err, contract.ErrOwnSummary) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	result, err := f.Submit(ctx, request)
	if err != nil {
		return nil, err
	}
	summary := result.Event.Clone()
	return &summary, result.Refusal()
}

// Stop lets no more restarts begin, and waits until the running passes have reported or ctx ends.
func (f *Function) Stop(ctx context.Context) error { return f.queue.stop(ctx) }
