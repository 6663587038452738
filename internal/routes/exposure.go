// Package routes works out which pods carry outside traffic, and which readiness gates they need.
package routes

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
