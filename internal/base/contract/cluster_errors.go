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
