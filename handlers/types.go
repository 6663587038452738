package handlers

import (
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// handler is how one type of event is taken. Every type looks for every reason, so they differ in little.
type handler struct {
	// trigger is the type of ours that the event counts as.
	trigger string
	// readsData is false where the data is another system's, and says nothing to us.
	readsData bool
}

const (
	pingType        = "dev.knative.sources.ping"
	apiServerPrefix = "dev.knative.apiserver."
)

var ownTypes = []string{settings.MeshUpgraded, settings.TrustAnchorRotated, settings.Timer}

// handlerFor tries a mapped prefix after our own types: a wide prefix must not make us ignore a dryRun.
func handlerFor(eventType string, mapped []settings.EventType) (handler, error) {
	if i := slices.IndexFunc(mapped, func(m settings.EventType) bool { return m.Pattern == eventType }); i >= 0 {
		return handler{trigger: mapped[i].As}, nil
	}
	if last := eventType[strings.LastIndex(eventType, ".")+1:]; slices.Contains(ownTypes, last) {
		return handler{trigger: last, readsData: true}, nil
	}
	if eventType == pingType {
		return handler{trigger: settings.Timer, readsData: true}, nil
	}
	if m, ok := longestPrefix(eventType, mapped); ok {
		return handler{trigger: m.As}, nil
	}
	// Not trust-anchor-rotated, which alone can make Istio's proxies count as stale.
	if strings.HasPrefix(eventType, apiServerPrefix) {
		return handler{trigger: settings.MeshUpgraded}, nil
	}
	return handler{}, unknownType(eventType, mapped)
}

func longestPrefix(eventType string, mapped []settings.EventType) (best settings.EventType, found bool) {
	for _, m := range mapped {
		prefix, ok := strings.CutSuffix(m.Pattern, "*")
		if ok && strings.HasPrefix(eventType, prefix) && len(m.Pattern) > len(best.Pattern) {
			best = m
			found = true
		}
	}
	return best, found
}

func unknownType(eventType string, mapped []settings.EventType) error {
	foreign := []string{pingType, apiServerPrefix + "*"}
	for _, m := range mapped {
		foreign = append(foreign, m.Pattern)
	}
	return contract.BadInput("the type %.128q is not accepted; use one of %s, bare or as the last segment, or one of %s, or map it with REMESH_EVENT_TYPES",
		eventType, words.Join(ownTypes, len(ownTypes)), words.Join(foreign, len(foreign)))
}
