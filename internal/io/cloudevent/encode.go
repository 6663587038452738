package cloudevent

import (
	"net/http"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"
)

// Headers returns the headers of the event in binary mode; the body is its data.
func Headers(e event.Event) http.Header {
	header := http.Header{}
	for name := range e.Extensions() {
		header.Set("Ce-"+name, Plain(Extension(e, name)))
	}
	header.Set("Ce-Specversion", e.SpecVersion())
	header.Set("Ce-Type", Plain(e.Type()))
	header.Set("Ce-Source", Plain(e.Source()))
	header.Set("Ce-Id", Plain(e.ID()))
	if !e.Time().IsZero() {
		header.Set("Ce-Time", e.Time().UTC().Format(time.RFC3339Nano))
	}
	if len(e.Data()) > 0 {
		header.Set("Content-Type", event.ApplicationJSON)
	}
	setTraceHeaders(header, TraceOf(e))
	return header
}

// Extension returns the text of an extension, or nothing.
func Extension(e event.Event, name string) string {
	text, _ := types.Format(e.Extensions()[name])
	return text
}

// Plain replaces what would need encoding in a header, because receivers disagree on whether to decode.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || r == '"' || r == '%' {
			return '_'
		}
		return r
	}, text)
}
