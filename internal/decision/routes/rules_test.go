package routes_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/internal/decision/routes"
)

// rule is what some objects, beside the common ones, mean for a pod in shop with the labels below.
type rule struct {
	name    string
	objects []string
	via     []string
	gates   []string
}

var podLabels = map[string]string{"app": "web", "tier": "front"}

const (
	public, web = "{name: public}", "{name: web}"
	shopsWeb    = "{name: web, namespace: shop}"
	fromEdge    = "{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: edge}"
	toServices  = `{group: "", kind: Service}`
)

var (
	viaPublic, viaEdge = of("HTTPRoute shop/r on Gateway shop/public"), of("HTTPRoute edge/r on Gateway edge/public")
	lattice, cloud     = of(latticeGate), of(cloudGate)
	acrossNamespaces   = httpRoute("edge", public, shopsWeb)
)

func of(items ...string) []string { return items }

func check(t *testing.T, rules []rule) {
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			index := indexOf(t, slices.Concat(common, r.objects))
			got := index.Of("shop", podLabels)
			if !slices.Equal(got.Via, r.via) || !slices.Equal(got.Gates, r.gates) || (len(got.Routes) > 0) != (len(r.via) > 0) || got.Unknown {
				t.Errorf("got %+v, want via %q and gates %q", got, r.via, r.gates)
			}
			if got := index.Gates("shop", podLabels); !slices.Equal(got, r.gates) {
				t.Errorf("Gates gave %q, want %q", got, r.gates)
			}
		})
	}
}

func TestParents(t *testing.T) {
	check(t, []rule{
		{name: "a Service without a route is not exposed"},
		{"omitted group, kind and namespace mean a Gateway beside the route", of(httpRoute("shop", public, web)), viaPublic, lattice},
		{
			"spelling the defaults out changes nothing",
			of(httpRoute("shop", "{group: gateway.networking.k8s.io, kind: Gateway, namespace: shop, name: public}", web)), viaPublic, lattice,
		},
		{
			"a GRPCRoute counts as an HTTPRoute does",
			of(object("GRPCRoute", "shop", "r", routeSpec(public, web))), of("GRPCRoute shop/r on Gateway shop/public"), lattice,
		},
		{
			"a Gateway in another namespace needs no grant",
			of(httpRoute("shop", "{name: public, namespace: edge}", web)), of("HTTPRoute shop/r on Gateway edge/public"), cloud,
		},
		{name: "an empty group is the core group, not the default", objects: of(httpRoute("shop", `{group: "", name: public}`, web))},
		{name: "another group's Gateway is not one", objects: of(httpRoute("shop", "{group: networking.istio.io, kind: Gateway, name: public}", web))},
		{name: "a Service as parent makes a mesh route", objects: of(httpRoute("shop", `{group: "", kind: Service, name: public}`, web))},
		{name: "so does Linkerd's spelling of its group", objects: of(httpRoute("shop", "{group: core, kind: Service, name: public}", web))},
		{name: "so does a Service with the default group", objects: of(httpRoute("shop", "{kind: Service, name: public}", web))},
		{"a mesh parent does not hide a Gateway", of(httpRoute("shop", `{group: "", kind: Service, name: web}, `+public, web)), viaPublic, lattice},
		{name: "a route without a parent exposes nothing", objects: of(httpRoute("shop", "", web))},
		{name: "nor does a Gateway that does not exist", objects: of(httpRoute("shop", "{name: gone}", web))},
		{
			name:    "a controller that is not configured needs no gate",
			objects: of(httpRoute("shop", "{name: plain}", web)), via: of("HTTPRoute shop/r on Gateway shop/plain"),
		},
		{
			name:    "a Gateway whose class is gone may still carry traffic",
			objects: of(gateway("shop", "old", "gone"), httpRoute("shop", "{name: old}", web)), via: of("HTTPRoute shop/r on Gateway shop/old"),
		},
		{
			name:    "a ListenerSet exposes, and is not followed to a controller",
			objects: of(httpRoute("shop", "{kind: ListenerSet, name: public}", web)), via: of("HTTPRoute shop/r on ListenerSet shop/public"),
		},
		{
			"each parent brings its gate, once",
			of(httpRoute("shop", "{name: public, sectionName: a}, {name: public, sectionName: b}, {name: public, namespace: edge}", web+", "+web)),
			of("HTTPRoute shop/r on Gateway edge/public", viaPublic[0]), of(latticeGate, cloudGate),
		},
	})
}

func TestBackends(t *testing.T) {
	check(t, []rule{
		{"omitted group, kind and namespace mean a Service beside the route", of(httpRoute("shop", public, web)), viaPublic, lattice},
		{"spelling the defaults out changes nothing", of(httpRoute("shop", public, `{group: "", kind: Service, namespace: shop, name: web}`)), viaPublic, lattice},
		{name: "the default namespace is the route's, not the pod's", objects: of(httpRoute("edge", public, web), grant("shop", fromEdge, toServices))},
		{name: "another kind of the same name is not the Service", objects: of(httpRoute("shop", public, "{kind: ServiceImport, name: web}"))},
		{name: "nor is another group's Service", objects: of(httpRoute("shop", public, "{group: serving.knative.dev, name: web}"))},
		{"a backend without weight is still registered", of(httpRoute("shop", public, "{name: web, weight: 0}")), viaPublic, lattice},
		{
			"every rule counts",
			of(object("HTTPRoute", "shop", "r", "spec: {parentRefs: [{name: public}], rules: [{}, {backendRefs: [{name: api}, {name: web}]}]}")), viaPublic, lattice,
		},
	})
}

func TestReferenceGrants(t *testing.T) {
	granted := func(namespace, from, to string) []string { return of(acrossNamespaces, grant(namespace, from, to)) }
	check(t, []rule{
		{name: "a backend in another namespace needs a grant", objects: of(acrossNamespaces)},
		{"a grant without a name covers every Service", granted("shop", fromEdge, toServices), viaEdge, cloud},
		{"a grant may name the Service", granted("shop", fromEdge, `{group: "", kind: Service, name: web}`), viaEdge, cloud},
		{"any of its entries will do", granted("shop", strings.Replace(fromEdge, "edge", "lab", 1)+", "+fromEdge, `{group: "", kind: Secret}, `+toServices), viaEdge, cloud},
		{name: "not one that names another Service", objects: granted("shop", fromEdge, `{group: "", kind: Service, name: api}`)},
		{name: "not one to another kind", objects: granted("shop", fromEdge, `{group: "", kind: Secret}`)},
		{name: "not one to another group", objects: granted("shop", fromEdge, "{group: serving.knative.dev, kind: Service}")},
		{name: "not one in the route's namespace", objects: granted("edge", fromEdge, toServices)},
		{name: "not one from another namespace", objects: granted("shop", strings.Replace(fromEdge, "edge", "lab", 1), toServices)},
		{name: "not one from another kind of route", objects: granted("shop", strings.Replace(fromEdge, "HTTP", "GRPC", 1), toServices)},
		{name: "not one from another group", objects: granted("shop", "{group: policy.linkerd.io, kind: HTTPRoute, namespace: edge}", toServices)},
		{
			name:    "the halves of two grants do not add up",
			objects: append(granted("shop", fromEdge, `{group: "", kind: Service, name: api}`), grant("shop", strings.Replace(fromEdge, "edge", "lab", 1), toServices)),
		},
	})
}

func TestSelectors(t *testing.T) {
	routed := func(namespace, spec string) []string {
		return of(service(namespace, "other", spec), httpRoute(namespace, public, "{name: other}"))
	}
	check(t, []rule{
		{name: "a Service with no selector selects nothing", objects: routed("shop", "")},
		{name: "nor does an empty selector", objects: routed("shop", "selector: {}")},
		{name: "nor does an ExternalName", objects: routed("shop", "type: ExternalName, selector: {app: web}")},
		{"a pod with every label is selected", routed("shop", "selector: {app: web, tier: front}"), viaPublic, lattice},
		{name: "one with some of them is not", objects: routed("shop", "selector: {app: web, tier: back}")},
		{name: "an empty value does not match a missing label", objects: routed("shop", `selector: {app: web, track: ""}`)},
		{name: "a Service selects only in its namespace", objects: routed("edge", "selector: {app: web}")},
		{name: "a backend that does not exist selects nothing", objects: of(httpRoute("shop", public, "{name: gone}"))},
	})
}

func TestExports(t *testing.T) {
	check(t, []rule{
		{"Lattice's needs its controller's gate", of(export(routes.LatticeGroup, "shop", "web")), of("ServiceExport shop/web (application-networking.k8s.aws)"), lattice},
		{name: "the multi-cluster one needs none", objects: of(export(routes.MulticlusterGroup, "shop", "web")), via: of("ServiceExport shop/web (multicluster.x-k8s.io)")},
		{name: "an export stands for the Service of its name", objects: of(export(routes.LatticeGroup, "shop", "api"))},
		{name: "and of its namespace", objects: of(export(routes.LatticeGroup, "edge", "web"))},
	})
}

func TestNoGateWhereNoControllerWouldSetIt(t *testing.T) {
	judged := func(parents, parent, condition string) []string {
		return of(object("HTTPRoute", "shop", "r", routeSpec(parents, web)+", status: {parents: [{parentRef: "+parent+", conditions: [{"+condition+"}]}]}"))
	}
	leaving := func(manifest string) string {
		return strings.Replace(manifest, "metadata: {", `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", `, 1)
	}
	const refused = `type: Accepted, status: "False", observedGeneration: 2`
	check(t, []rule{
		{name: "the gateway refused the route", objects: judged(public, "{kind: Gateway, namespace: shop, name: public}", refused), via: viaPublic},
		{name: "a refusal need not name its generation", objects: judged(public, public, `type: Accepted, status: "False"`), via: viaPublic},
		{"but one of an earlier version is void", judged(public, public, `type: Accepted, status: "False", observedGeneration: 1`), viaPublic, lattice},
		{"so is another gateway's", judged(public, "{name: plain}", refused), viaPublic, lattice},
		{"one listener's leaves the others", judged("{name: public, sectionName: a}, {name: public, sectionName: b}", "{name: public, sectionName: a}", refused), viaPublic, lattice},
		{"an accepted route has its gate", judged(public, public, `type: Accepted, status: "True"`), viaPublic, lattice},
		{name: "the route is being deleted", objects: of(leaving(httpRoute("shop", public, web))), via: viaPublic},
		{
			name:    "the gateway is being deleted",
			objects: of(leaving(gateway("shop", "old", "lattice")), httpRoute("shop", "{name: old}", web)), via: of("HTTPRoute shop/r on Gateway shop/old"),
		},
		{
			name:    "the export is being deleted",
			objects: of(leaving(export(routes.LatticeGroup, "shop", "web"))), via: of("ServiceExport shop/web (application-networking.k8s.aws)"),
		},
	})
}

func TestBackendsOfOneRouteShareItAndNoOther(t *testing.T) {
	index := indexOf(t, slices.Concat(common, of(
		service("shop", "api", "selector: {app: api}"), service("shop", "rpc", "selector: {app: rpc}"),
		httpRoute("shop", public+", {name: plain}", web+", {name: api}"), object("GRPCRoute", "shop", "r", routeSpec(public, "{name: rpc}")),
	)))
	for app, want := range map[string]string{"web": "HTTPRoute shop/r", "api": "HTTPRoute shop/r", "rpc": "GRPCRoute shop/r"} {
		if got := index.Of("shop", map[string]string{"app": app}).Routes; !slices.Equal(got, of(want)) {
			t.Errorf("%s has routes %q, want %q", app, got, want)
		}
	}
}

func TestANilIndexExposesNothing(t *testing.T) {
	var index *routes.Index
	if got := index.Of("shop", podLabels); !reflect.DeepEqual(got, routes.Exposure{}) {
		t.Errorf("got %+v", got)
	}
}
