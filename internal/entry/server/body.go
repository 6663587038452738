package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

const (
	// smallBody is read at once. Larger ones take turns, so that a thousand of them need not fit in memory together.
	smallBody   = 16 << 10
	largeBodies = 4
)

// readBody returns the body, and a function to call once the body is no longer needed.
func (s *Server) readBody(r *http.Request) (body []byte, release func(), err error) {
	release = func() {}
	if r.ContentLength > cloudevent.MaxBytes {
		return nil, release, cloudevent.ErrTooLarge
	}
	var buffer bytes.Buffer
	if _, err := buffer.ReadFrom(io.LimitReader(r.Body, smallBody)); err != nil || buffer.Len() < smallBody {
		return buffer.Bytes(), release, unreadable(err)
	}
	if err := s.large.Acquire(r.Context(), 1); err != nil {
		return nil, release, unreadable(err)
	}
	release = func() { s.large.Release(1) }
	_, err = buffer.ReadFrom(io.LimitReader(r.Body, cloudevent.MaxBytes-smallBody+1))
	if buffer.Len() > cloudevent.MaxBytes {
		return nil, release, cloudevent.ErrTooLarge
	}
	return buffer.Bytes(), release, unreadable(err)
}

func unreadable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return contract.Refuse(http.StatusRequestTimeout, "the event's body did not arrive in time; send it again")
	}
	return contract.BadInput("the event's body broke off (%w); send it again", err)
}
