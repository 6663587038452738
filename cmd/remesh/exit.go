package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
)

// exitError ends a command with a status. Its cause is nil where the summary has said everything.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

// badInput marks a fault in the settings, the flags or the event. It returns nil for nil.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{status: contract.ExitBadInput, cause: err}
}

// failure gives an error the status that its kind calls for. It returns nil for nil.
func failure(err error) error {
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*contract.PassError](err); ok && fault.Fault == contract.Misconfigured || !contract.Temporary(err) {
		return badInput(err)
	}
	return &exitError{status: contract.ExitFailed, cause: err}
}

// passExit is how a command ends after a pass, given what Run returned.
func passExit(summary contract.Summary, fault error, strict bool) error {
	if f, ok := errors.AsType[*contract.PassError](fault); ok && f.Fault == contract.Misconfigured {
		return badInput(fault)
	}
	status := summary.Outcome.ExitStatus(strict)
	if status == contract.ExitOK && fault == nil {
		return nil
	}
	return &exitError{status: status, cause: fault}
}

// explainExit prints a command's error, one line for each fault, and returns the exit status.
func explainExit(stderr io.Writer, err error) int {
	if err == nil {
		return contract.ExitOK
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		// What cobra itself refuses: a command, a flag or an argument.
		exit = &exitError{status: contract.ExitBadInput, cause: errors.New(strings.Join(strings.Fields(err.Error()), " "))}
	}
	for _, fault := range faultsOf(exit.cause) {
		fmt.Fprintln(stderr, "remesh:", words.Printable(fault.Error()))
	}
	return exit.status
}

func faultsOf(err error) []error {
	var joined interface{ Unwrap() []error }
	switch {
	case err == nil:
		return nil
	case errors.As(err, &joined) && errors.Join(joined.Unwrap()...).Error() == err.Error():
		return lo.FlatMap(joined.Unwrap(), func(part error, _ int) []error { return faultsOf(part) })
	}
	return []error{err}
}
