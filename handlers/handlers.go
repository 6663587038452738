// Package handlers turns each type of event into the request for a pass, and a pass's summary into an event.
// Programs that embed remesh use package function.
package handlers

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/pass"
	"github.com/remesh-dev/remesh/internal/refusal"
	"github.com/remesh-dev/remesh/internal/report"
	"github.com/remesh-dev/remesh/internal/scope"
	"github.com/remesh-dev/remesh/internal/settings"
	"github.com/remesh-dev/remesh/internal/words"
)

// Request returns the pass that an event asks for, or says why the event is refused.
func Request(e event.Event, s settings.Settings) (pass.Request, error) {
	if e.Context == nil || e.ID() == "" || e.Source() == "" {
		return pass.Request{}, refusal.Bad("the event has no id or no source; a CloudEvent needs specversion, type, source and id")
	}
	h, err := handlerFor(e.Type(), s.EventTypes)
	if err != nil {
		return pass.Request{}, err
	}
	request := pass.Request{
		Trigger: report.Trigger{Type: h.trigger, Source: bounded(e.Source()), ID: bounded(e.ID())},
		Time:    e.Time(),
	}
	if h.readsData {
		if err := readData(e, &request); err != nil {
			return pass.Request{}, err
		}
	}
	if err := permit(request, s); err != nil {
		return pass.Request{}, err
	}
	return request, nil
}

// bounded keeps an id or a source small enough to log and store, and still distinct.
func bounded(text string) string {
	const limit, hashed = 256, 17
	if len(text) <= limit {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s-%x", strings.ToValidUTF8(text[:limit-hashed], ""), sum[:8])
}

func permit(request pass.Request, s settings.Settings) error {
	var outside []string
	for _, name := range request.Namespaces {
		// A glob needs no permission: it only picks among the namespaces that are configured.
		if !scope.IsGlob(name) && !s.Scope.Permits(name) {
			outside = append(outside, name)
		}
	}
	if len(outside) > 0 {
		return refusal.New(http.StatusForbidden,
			"namespaces: %s not permitted; an event can only narrow REMESH_NAMESPACES and REMESH_EXCLUDE_NAMESPACES", words.Join(outside, 10))
	}
	if request.Force && !s.AllowForce {
		return refusal.New(http.StatusForbidden, "force is not permitted in an event; drop it, or set REMESH_ALLOW_FORCE=true")
	}
	return nil
}
