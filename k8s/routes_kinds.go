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
	// list reads the objects once, and mirror keeps them up to date. Each returns what adds them to a snapshot.
	list   func(context.Context, *Client, query) (add func(*routes.Snapshot), err error)
	mirror func(ctx context.Context, c *Client, q query, changed func()) (add func(*routes.Snapshot) (current bool), err error)
}

var (
	// entryKinds let traffic in. Without one of their objects, nothing is exposed.
	entryKinds = []routeKind{
		newRouteKind(routes.GatewayGroup, "httproutes", false, routes.HTTPRoute.Reduce, routesOf),
		newRouteKind(routes.GatewayGroup, "grpcroutes", false, routes.GRPCRoute.Reduce, routesOf),
		newRouteKind(routes.LatticeGroup, "serviceexports", true, routes.ReduceExport(routes.LatticeGroup), exportsOf),
		newRouteKind(routes.MulticlusterGroup, "serviceexports", true, routes.ReduceExport(routes.MulticlusterGroup), exportsOf),
	}
	// linkKinds tie those to pods and to controllers.
	linkKinds = []routeKind{
		newRouteKind("", "services", true, routes.ReduceService, func(s *routes.Snapshot) *[]routes.Service { return &s.Services }),
		newRouteKind(routes.GatewayGroup, "referencegrants", true, routes.ReduceGrant, func(s *routes.Snapshot) *[]routes.Grant { return &s.Grants }),
		newRouteKind(routes.GatewayGroup, "gateways", false, routes.ReduceGateway, func(s *routes.Snapshot) *[]routes.Gateway { return &s.Gateways }),
		newRouteKind(routes.GatewayGroup, "gatewayclasses", false, routes.ReduceClass, func(s *routes.Snapshot) *[]routes.Class { return &s.Classes }),
	}
)

func routesOf(s *routes.Snapshot) *[]routes.Route   { return &s.Routes }
func exportsOf(s *routes.Snapshot) *[]routes.Export { return &s.Exports }

func newRouteKind[T, R any, P apiObject[T]](group, plural string, local bool, reduce func(*T) (R, bool), field func(*routes.Snapshot) *[]R) routeKind {
	return routeKind{
		GroupResource: metav1.GroupResource{Group: group, Resource: plural}, local: local,
		list: func(ctx context.Context, c *Client, q query) (func(*routes.Snapshot), error) {
			items, err := list(ctx, c, q, reduce)
			return func(s *routes.Snapshot) { *field(s) = append(*field(s), items...) }, err
		},
		mirror: func(ctx context.Context, c *Client, q query, changed func()) (func(*routes.Snapshot) bool, error) {
			m := newMirror[T, R, P](c, q, reduce, changed)
			return func(s *routes.Snapshot) bool {
				*field(s) = append(*field(s), m.all()...)
				return !m.behind.Load()
			}, m.start(ctx)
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
