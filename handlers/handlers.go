// Package handlers turns each type of event into the request for a pass, and a pass's summary into an event.
// Programs that embed remesh use package function.
package handlers

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Request returns the pass that an event asks for, or says why the event is refused.
func Request(e event.Event, s settings.Settings) (contract.Request, error) {
	if e.Context == nil || e.ID() == "" || e.Source() == "" {
		return contract.Request{}, contract.BadInput("the event has no id or no source; a CloudEvent needs specversion, type, source and id")
	}
	h, err := handlerFor(e.Type(), s.EventTypes)
	if err != nil {
		return contract.Request{}, err
	}
	request := contract.Request{
		Trigger: contract.Trigger{Type: h.trigger, Source: bounded(e.Source()), ID: bounded(e.ID())},
		Time:    e.Time(),
	}
	if h.readsData {
		if err := readData(e, &request); err != nil {
			return contract.Request{}, err
		}
	}
	if err := permit(request, s); err != nil {
		return contract.Request{}, err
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

func permit(request contract.Request, s settings.Settings) error {
	var outside []string
	for _, name := range request.Namespaces {
		// A glob needs no permission: it only picks among the namespaces that are configured.
		if !scope.IsGlob(name) && !s.Scope.Permits(name) {
			outside = append(outside, name)
		}
	}
	if len(outside) > 0 {
		return contract.Refuse(http.StatusForbidden,
			"namespaces: %s not permitted; an event can only narrow REMESH_NAMESPACES and REMESH_EXCLUDE_NAMESPACES", words.Join(outside, 10))
	}
	if request.Force && !s.AllowForce {
		return contract.Refuse(http.StatusForbidden, "force is not permitted in an event; drop it, or set REMESH_ALLOW_FORCE=true")
	}
	return nil
}
