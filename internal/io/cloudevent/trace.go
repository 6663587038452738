package cloudevent

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

var traceParent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

const maxTraceState = 512

// NewTrace drops what is malformed, as the W3C recommendation asks.
func NewTrace(parent, state string) contract.Trace {
	if !traceParent.MatchString(parent) {
		return contract.Trace{}
	}
	state = strings.ReplaceAll(state, ", ", ",")
	if len(state) > maxTraceState || Plain(state) != state {
		state = ""
	}
	return contract.Trace{Parent: parent, State: state}
}

// TraceOf returns the context in an event's extensions.
func TraceOf(e event.Event) contract.Trace {
	return NewTrace(Extension(e, "traceparent"), Extension(e, "tracestate"))
}

// TraceIn returns the context in a message's own headers.
func TraceIn(header http.Header) contract.Trace {
	return NewTrace(header.Get("Traceparent"), header.Get("Tracestate"))
}

// AttachTrace gives the context to an event that has none.
func AttachTrace(e *event.Event, t contract.Trace) {
	if t.Parent == "" || TraceOf(*e).Parent != "" {
		return
	}
	e.SetExtension("traceparent", t.Parent)
	if t.State != "" {
		e.SetExtension("tracestate", t.State)
	}
}

func setTraceHeaders(header http.Header, t contract.Trace) {
	if t.Parent != "" {
		header.Set("Traceparent", t.Parent)
	}
	if t.State != "" {
		header.Set("Tracestate", t.State)
	}
}
