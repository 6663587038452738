package k8s

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/decision/routes"
)

// routeKind is one kind of object that exposure depends on.
type routeKind struct {
	metav1.GroupResource
	// local kinds bear only on the pods of their own namespace.
	local bool
	// list reads the objects once, and mirror keeps them up to date.
	list   func(context.Context, *Client, query) ([]routes.Record, error)
	mirror func(c *Client, q query, changed func()) *mirror[routes.Record]
}

var (
	// entryKinds let traffic in. Without one of their objects, nothing is exposed.
	entryKinds = []routeKind{
		newRouteKind(routes.GatewayGroup, "httproutes", false, routes.HTTPRoute.Reduce),
		newRouteKind(routes.GatewayGroup, "grpcroutes", false, routes.GRPCRoute.Reduce),
		newRouteKind(routes.LatticeGroup, "serviceexports", true, routes.ReduceExport(routes.LatticeGroup)),
		newRouteKind(routes.MulticlusterGroup, "serviceexports", true, routes.ReduceExport(routes.MulticlusterGroup)),
	}
	// linkKinds tie those to pods and to controllers.
	linkKinds = []routeKind{
		newRouteKind("", "services", true, routes.ReduceService),
		newRouteKind(routes.GatewayGroup, "referencegrants", true, routes.ReduceGrant),
		newRouteKind(routes.GatewayGroup, "gateways", false, routes.ReduceGateway),
		newRouteKind(routes.GatewayGroup, "gatewayclasses", false, routes.ReduceClass),
	}
)

func newRouteKind[T any, R routes.Record, P apiObject[T]](group, plural string, local bool, reduce func(*T) (R, bool)) routeKind {
	record := func(object *T) (routes.Record, bool) { return reduce(object) }
	return routeKind{
		GroupResource: metav1.GroupResource{Group: group, Resource: plural}, local: local,
		list: func(ctx context.Context, c *Client, q query) ([]routes.Record, error) { return list(ctx, c, q, record) },
		mirror: func(c *Client, q query, changed func()) *mirror[routes.Record] {
			return newMirror[T, routes.Record, P](c, q, record, changed)
		},
	}
}

// routeAPIs holds the version in which the cluster serves each kind. It is empty where nothing can be exposed.
type routeAPIs map[metav1.GroupResource]string

// routeAPIs asks for each kind's version, since a group's preferred one need not have them all:
// ReferenceGrant and GRPCRoute reached v1 long after HTTPRoute.
func (c *Client) routeAPIs(ctx context.Context) (routeAPIs, error) {
	served := routeAPIs{}
	for _, group := range []string{routes.GatewayGroup, routes.LatticeGroup, routes.MulticlusterGroup} {
		for _, version := range c.versions(group) {
			var found metav1.APIResourceList
			err := retry(ctx, func(ctx context.Context) error {
				return decode(c.rest.Get().AbsPath("/apis", group, version).Do(ctx), &found)
			})
			if err != nil && status(err) != http.StatusNotFound {
				return nil, c.explain(ctx, "discover "+group, err)
			}
			for _, r := range found.APIResources {
				name := metav1.GroupResource{Group: group, Resource: r.Name}
				served[name] = cmp.Or(served[name], version)
			}
		}
	}
	if !slices.ContainsFunc(entryKinds, func(kind routeKind) bool { return served[kind.GroupResource] != "" }) {
		return nil, nil
	}
	served[metav1.GroupResource{Resource: "services"}] = "v1"
	return served, nil
}

// routePart is one list to read.
type routePart struct {
	kind  routeKind
	query query
}

// parts returns the lists that cover the namespaces, of those kinds that are served.
func (served routeAPIs) parts(kinds []routeKind, namespaces []string) []routePart {
	var parts []routePart
	for _, kind := range kinds {
		r := resource{kind.Group, served[kind.GroupResource], kind.Resource}
		within := []string{""}
		if r.version == "" {
			continue
		}
		if kind.local {
			within = namespaces
		}
		for _, namespace := range within {
			parts = append(parts, routePart{kind, r.in(namespace)})
		}
	}
	return parts
}
