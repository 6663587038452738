package contract

import "errors"

// The answers of a cluster that callers branch on. Errors of package k8s wrap one of these where it applies.
var (
	ErrUnreachable = errors.New("cannot reach the cluster")
	ErrForbidden   = errors.New("a right is missing")
	ErrNoNamespace = errors.New("the state namespace does not exist")
	ErrLocked      = errors.New("another pass holds the lock")
	ErrLockLost    = errors.New("the lock was lost")
	// ErrChanged is an object that changed or vanished after it was judged.
	ErrChanged = errors.New("it changed meanwhile")
	// ErrBudget is an eviction that a disruption budget refused.
	ErrBudget = errors.New("a disruption budget refuses")
	// ErrWebhook is an admission webhook that did not answer, and fails closed.
	ErrWebhook  = errors.New("an admission webhook is down")
	ErrQuota    = errors.New("a quota is full")
	ErrRejected = errors.New("admission refuses it")
	// ErrForeign is an object that someone else owns.
	ErrForeign = errors.New("someone else owns it")
)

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
var ErrOutOfTime = errors.New("REMESH_PASS_TIMEOUT ran out")

// ErrOwnSummary is an event that is acknowledged without a pass, since a broker may hand our summaries back.
var ErrOwnSummary = errors.New("the event is one of remesh's own summaries, and starts no pass")
