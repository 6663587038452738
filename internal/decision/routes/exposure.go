// Package routes works out which pods carry outside traffic, and which readiness gates they need.
package routes

import "slices"

// Exposure is how outside traffic reaches a pod. Its zero value is a pod that none reaches.
type Exposure struct {
	// Routes identifies each route or export that leads to the pod. Two workloads that share one never roll together.
	Routes []string
	// Via says the same for people, with the gateways, such as "HTTPRoute shop/web on Gateway infra/public".
	Via []string
	// Gates lists the condition types that the controllers of those gateways and exports set.
	Gates []string
	// Unknown is set when the routes could not be read, which is not the same as none.
	Unknown bool
}

// add extends the exposure by another way in. Its lists are in no order until sorted is called.
func (e *Exposure) add(other Exposure) {
	e.Routes = append(e.Routes, other.Routes...)
	e.Via = append(e.Via, other.Via...)
	e.Gates = append(e.Gates, other.Gates...)
}

func (e Exposure) sorted() Exposure {
	return Exposure{Routes: set(e.Routes), Via: set(e.Via), Gates: set(e.Gates)}
}

// set sorts items in place and drops repeats. It returns nil for none.
func set(items []string) []string {
	if len(items) == 0 {
		return nil
	}
	slices.Sort(items)
	return slices.Compact(items)
}
