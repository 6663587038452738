package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

const (
	retryAfterSeconds = "10"
	writeTimeout      = 30 * time.Second
)

// takeEvent answers only once the event's pass has ended, since the answer is the acknowledgement.
func (s *Server) takeEvent(w http.ResponseWriter, r *http.Request) {
	result, err := s.pass(r)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	switch {
	case errors.Is(err, contract.ErrOwnSummary):
		s.acknowledge(w)
	case errors.Is(err, context.Canceled) && r.Context().Err() != nil:
		// A client that only closed its half of the connection must not read an empty 200.
		s.refuse(w, r, errors.New("the sender hung up; its pass goes on"))
	case err != nil:
		s.refuse(w, r, err)
	case s.Settings.Sink == "" || wantsReply(r.Header):
		s.reply(w, result.Event)
	default:
		s.acknowledge(w)
	}
}

func (s *Server) pass(r *http.Request) (contract.PassResult, error) {
	request, err := s.accept(r)
	if err != nil {
		return contract.PassResult{}, err
	}
	trigger := request.Trigger
	line := s.Log.Info().Str("type", trigger.Type).Str("source", trigger.Source).Str("id", trigger.ID)
	if request.Trace.Parent != "" {
		line.Str("traceparent", request.Trace.Parent)
	}
	line.Msg("event accepted")
	result, err := s.Function.Submit(r.Context(), request)
	if err != nil {
		return result, err
	}
	return result, result.Refusal()
}

// accept checks the credentials before it reads the body, so that strangers cost no memory.
func (s *Server) accept(r *http.Request) (contract.Request, error) {
	if r.Method != http.MethodPost {
		return contract.Request{}, contract.Refuse(http.StatusMethodNotAllowed, "%.16s is not accepted; send events with POST", r.Method)
	}
	if err := s.Guard.Check(r.Context(), r.Header.Get("Authorization")); err != nil {
		return contract.Request{}, err
	}
	if err := checkQuery(r.URL.Query()); err != nil {
		return contract.Request{}, err
	}
	body, release, err := s.readBody(r)
	defer release()
	if err != nil {
		return contract.Request{}, err
	}
	e, err := cloudevent.Decode(r.Header, body)
	if err != nil {
		return contract.Request{}, err
	}
	cloudevent.AttachTrace(&e, cloudevent.TraceIn(r.Header))
	return s.Function.Accept(e)
}

// checkQuery refuses what was meant to narrow the pass. Any other parameter is the business of a proxy on the way.
func checkQuery(query url.Values) error {
	for name := range query {
		switch strings.ToLower(name) {
		case "namespace", "namespaces", "mesh", "dryrun", "dry_run", "dry-run":
			return contract.BadInput("%s is sent in the URL, where it has no effect; put it in the event's data", name)
		}
	}
	return nil
}

func wantsReply(header http.Header) bool {
	for preference := range strings.SplitSeq(strings.Join(header.Values("Prefer"), ","), ",") {
		if name, _, _ := strings.Cut(preference, ";"); strings.EqualFold(strings.TrimSpace(name), "reply") {
			return true
		}
	}
	return false
}

// acknowledge sends no body: Knative's Broker takes anything but an event for a failure.
func (s *Server) acknowledge(w http.ResponseWriter) {
	s.Metrics.Answered(http.StatusNoContent)
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) reply(w http.ResponseWriter, summary event.Event) {
	s.Metrics.Answered(http.StatusOK)
	for name, values := range cloudevent.Headers(summary) {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(summary.Data())))
	_, _ = w.Write(summary.Data())
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	status := contract.StatusOf(err)
	switch {
	case status == http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="remesh"`)
	case contract.Temporary(err):
		w.Header().Set("Retry-After", retryAfterSeconds)
	}
	s.Metrics.Answered(status)
	s.Log.Warn().Int("status", status).Str("from", r.RemoteAddr).Err(err).Msg("event not acknowledged")
	http.Error(w, words.Printable(err.Error()), status)
}
