package contract

import (
	"errors"
	"net/http"

	"github.com/cloudevents/sdk-go/v2/event"
)

// ErrOwnSummary is an event that is acknowledged without a pass, since a broker may hand our summaries back.
var ErrOwnSummary = errors.New("the event is one of remesh's own summaries, and starts no pass")

// PassResult is how a pass ended. Senders that shared the pass share it, and must not change it.
type PassResult struct {
	Request Request
	Summary Summary
	// Event carries the summary, cut to size.
	Event event.Event
	// Fault is why the pass could not run to its end.
	Fault error
	// Undelivered is why the sink does not have the summary.
	Undelivered error
}

// Is reports whether the pass ended with this fault.
func (r PassResult) Is(fault Fault) bool {
	failure, ok := errors.AsType[*PassError](r.Fault)
	return ok && failure.Fault == fault
}

// Refusal returns nil if the event may be acknowledged, and else why it should be sent again.
func (r PassResult) Refusal() error {
	switch {
	case r.Is(Locked):
		return &Refusal{Status: http.StatusTooManyRequests, Err: r.Fault}
	case r.Is(Unreachable), r.Is(Interrupted):
		return &Refusal{Status: http.StatusServiceUnavailable, Err: r.Fault}
	case r.Undelivered != nil:
		return &Refusal{Status: http.StatusServiceUnavailable, Err: r.Undelivered}
	}
	return nil
}
