package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/remesh-dev/remesh/internal/refusal"
	"github.com/remesh-dev/remesh/internal/transport/wire"
)

const (
	// smallBody is read at once. Larger ones take turns, so that a thousand of them need not fit in memory together.
	smallBody   = 16 << 10
	largeBodies = 4
)

// readBody returns the body, and a function to call once the body is no longer needed.
func (s *Server) readBody(r *http.Request) (body []byte, release func(), err error) {
	release = func() {}
	if r.ContentLength > wire.MaxBytes {
		return nil, release, wire.ErrTooLarge
	}
	var buffer bytes.Buffer
	if _, err := buffer.ReadFrom(io.LimitReader(r.Body, smallBody)); err != nil || buffer.Len() < smallBody {
		return buffer.Bytes(), release, unreadable(err)
	}
	if err := s.large.Acquire(r.Context(), 1); err != nil {
		return nil, release, unreadable(err)
	}
	release = func() { s.large.Release(1) }
	_, err = buffer.ReadFrom(io.LimitReader(r.Body, wire.MaxBytes-smallBody+1))
	if buffer.Len() > wire.MaxBytes {
		return nil, release, wire.ErrTooLarge
	}
	return buffer.Bytes(), release, unreadable(err)
}

func unreadable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refusal.New(http.StatusRequestTimeout, "the event's body did not arrive in time; send it again")
	}
	return refusal.Bad("the event's body broke off (%w); send it again", err)
}
