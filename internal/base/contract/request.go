package contract

import (
	"errors"
	"time"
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

// Fault is the kind of thing that kept a pass from running to its end.
type Fault int

// The faults that callers answer differently.
const (
	// Unusable is a cluster that answers, but has no mesh or refuses a right. A retry will not help.
	Unusable Fault = iota
	// Misconfigured is a fault in the settings that only the cluster could show.
	Misconfigured
	// Unreachable is a cluster that does not answer.
	Unreachable
	// Locked is a lock that never came free, or was lost.
	Locked
	// Interrupted is a pass whose context was cancelled.
	Interrupted
)

// PassError is why a pass could not run to its end. The summary beside it says the same in its message.
type PassError struct {
	Fault Fault
	Err   error
}

func (e *PassError) Error() string { return e.Err.Error() }
func (e *PassError) Unwrap() error { return e.Err }

// ErrOutOfTime is why a pass's context ends at PASS_TIMEOUT.
var ErrOutOfTime = errors.New("PASS_TIMEOUT ran out")
