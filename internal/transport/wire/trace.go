package wire

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"
)

// Trace is a W3C trace context. remesh starts no spans; it hands the sender's context on to the summary.
type Trace struct {
	Parent, State string
}

var traceParent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

const maxTraceState = 512

// NewTrace drops what is malformed, as the W3C recommendation asks.
func NewTrace(parent, state string) Trace {
	if !traceParent.MatchString(parent) {
		return Trace{}
	}
	if state = strings.ReplaceAll(state, ", ", ","); len(state) > maxTraceState || Plain(state) != state {
		state = ""
	}
	return Trace{Parent: parent, State: state}
}

// TraceOf returns the context in an event's extensions.
func TraceOf(e event.Event) Trace {
	return NewTrace(Extension(e, "traceparent"), Extension(e, "tracestate"))
}

// TraceIn returns the context in a message's own headers.
func TraceIn(header http.Header) Trace {
	return NewTrace(header.Get("Traceparent"), header.Get("Tracestate"))
}

// Attach gives the context to an event that has none.
func (t Trace) Attach(e *event.Event) {
	if t.Parent == "" || TraceOf(*e).Parent != "" {
		return
	}
	e.SetExtension("traceparent", t.Parent)
	if t.State != "" {
		e.SetExtension("tracestate", t.State)
	}
}

func (t Trace) setHeaders(header http.Header) {
	if t.Parent != "" {
		header.Set("Traceparent", t.Parent)
	}
	if t.State != "" {
		header.Set("Tracestate", t.State)
	}
}
