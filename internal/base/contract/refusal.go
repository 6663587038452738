package contract

import (
	"errors"
	"fmt"
	"net/http"
)

// Refusal is an event that is not acknowledged. The contract is written in HTTP statuses, so the other transports read them too.
type Refusal struct {
	Status int
	Err    error
}

func (e *Refusal) Error() string { return e.Err.Error() }
func (e *Refusal) Unwrap() error { return e.Err }

// Refuse formats a refusal as fmt.Errorf does.
func Refuse(status int, format string, args ...any) error {
	return &Refusal{Status: status, Err: fmt.Errorf(format, args...)}
}

// BadInput refuses an event or a setting that is malformed.
func BadInput(format string, args ...any) error {
	return Refuse(http.StatusBadRequest, format, args...)
}

// StatusOf returns the status that answers err. A fault that nobody classified is worth a retry.
func StatusOf(err error) int {
	if refused, ok := errors.AsType[*Refusal](err); ok {
		return refused.Status
	}
	return http.StatusServiceUnavailable
}

// Temporary reports whether the same event may succeed later.
func Temporary(err error) bool {
	status := StatusOf(err)
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
