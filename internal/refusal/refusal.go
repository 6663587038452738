// Package refusal is how any layer says that an event is not acknowledged, and whether to send it again.
package refusal

import (
	"errors"
	"fmt"
	"net/http"
)

// Error is a refused event. The contract is written in HTTP statuses, so the other transports read them too.
type Error struct {
	Status int
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// New formats a refusal as fmt.Errorf does.
func New(status int, format string, args ...any) error {
	return &Error{Status: status, Err: fmt.Errorf(format, args...)}
}

// Bad refuses an event that is malformed.
func Bad(format string, args ...any) error { return New(http.StatusBadRequest, format, args...) }

// Status returns the status that answers err. A fault that nobody classified is worth a retry.
func Status(err error) int {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Status
	}
	return http.StatusServiceUnavailable
}

// Temporary reports whether the same event may succeed later.
func Temporary(err error) bool {
	status := Status(err)
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
