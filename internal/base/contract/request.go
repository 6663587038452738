package contract

import (
	"errors"
	"net/http"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
)

// Request asks for one pass.
type Request struct {
	// Trigger names the event. Its Type is the one of ours that the event's own type maps to.
	Trigger Trigger
	// Time is the event's own time, if it has one.
	Time time.Time
	// Arrived is when PASS_TIMEOUT began to run; zero means now.
	Arrived time.Time
	// Trace is handed on to the summary's event.
	Trace Trace

	// Namespaces narrows the configured scope, by names or globs.
	Namespaces []string
	Mesh       string
	// Version, with or without its v, and Anchor, in lower-case hex, are awaited before the lock is taken.
	Version, Anchor string
	DryRun, Force   bool

	// Connected, if set, hears that the cluster has answered. Until then a credential plugin may need the terminal.
	Connected func()
	// Ended, if set, hears that the pass is over, before its summary is delivered.
	Ended func()
	// Confirm, if set, is shown the plan before the lock is taken, and may call the pass off.
	// It is not asked when nothing would restart.
	Confirm func(Summary) bool
	// Progress, if set, hears of every change to the restarts. Calls do not overlap.
	Progress func(Progress)
}

// Trace is a W3C trace context. remesh starts no spans of its own.
type Trace struct {
	Parent, State string
}

// Progress is a change in one workload's restart.
type Progress struct {
	// Workload has a Result once the pass is done with it.
	Workload Workload
	// Waiting says what the restart waits for, while it has no Result.
	Waiting string
	// Done and Total count the restarts that the pass has taken on.
	Done, Total int
}

// NotNeeded is the Result, in a Progress alone, of a workload that turned out to be current or gone.
const NotNeeded Result = "not needed"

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
