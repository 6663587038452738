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

// with returns the exposure of what is reached in either way.
func (e Exposure) with(other Exposure) Exposure {
	return Exposure{
		Routes: slices.Concat(e.Routes, other.Routes), Via: slices.Concat(e.Via, other.Via),
		Gates: slices.Concat(e.Gates, other.Gates), Unknown: e.Unknown || other.Unknown,
	}.sorted()
}

func (e Exposure) sorted() Exposure {
	e.Routes = set(e.Routes)
	e.Via = set(e.Via)
	e.Gates = set(e.Gates)
	return e
}

// set sorts items in place and drops repeats. It returns nil for none.
func set(items []string) []string {
	if len(items) == 0 {
		return nil
	}
	slices.Sort(items)
	return slices.Compact(items)
}
