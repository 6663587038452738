package gates

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/k8s"
	"github.com/remesh-dev/remesh/test/testbed"
)

// read reads the routes as a pass does, and also returns what it listed to do so.
func read(t *testing.T, bed *testbed.Bed, kubeconfig string, namespaces ...string) (index *routes.Index, listed []string, err error) {
	t.Helper()
	client, err := k8s.Connect(kubeconfig, "")
	bed.Must(err)
	bed.Must(client.Greet(t.Context()))
	bed.ResetAudit()
	index, err = client.Routes(t.Context(), nil, namespaces)
	for _, entry := range bed.Audit() {
		if entry.Verb == "list" {
			listed = append(listed, strings.TrimPrefix(entry.Namespace+"/"+entry.Resource, "/"))
		}
	}
	slices.Sort(listed)
	return index, listed, err
}

// The cluster gains its APIs step by step, in the versions of an early Gateway API.
func TestOnlyWhatIsServedAndNeededIsRead(t *testing.T) {
	bed := testbed.New(t)
	expect := func(when string, want []string, namespaces ...string) *routes.Index {
		t.Helper()
		index, listed, err := read(t, bed, bed.Kubeconfig(), namespaces...)
		if err != nil || !slices.Equal(listed, want) {
			t.Fatalf("%s: listed %q, want %q: %v", when, listed, want, err)
		}
		return index
	}
	if expect("without CRDs", nil) != nil || len(bed.Audit()) > 0 {
		t.Errorf("without CRDs it made an index, or the requests %v", bed.Audit())
	}

	installCRDs(t, bed, "gateway-api/*_httproutes.yaml")
	bed.Namespace("shop")
	bed.Apply(services("shop", "web") + route(routes.HTTPRoute, "shop", "mesh", `{group: "", kind: Service, name: web}`, "web"))
	expect("with mesh routes alone", []string{"httproutes"})

	installCRDs(t, bed, "gateway-api/*_gateway*.yaml")
	bed.Namespace("edge")
	bed.Apply(standInCRD(routes.GatewayGroup, "v1beta1", "ReferenceGrant"))
	bed.Apply(gateway("envoy", "example.com/envoy") + grant("web") + route(routes.HTTPRoute, "edge", "front", envoy, "shop/web"))
	index := expect("for one namespace", []string{"gatewayclasses", "gateways", "httproutes", "shop/referencegrants", "shop/services"}, "shop")
	if got := index.Of("shop", map[string]string{"app": "web"}).Via; !slices.Equal(got, []string{"HTTPRoute edge/front on Gateway edge/envoy"}) {
		t.Errorf("web is exposed by %q", got)
	}

	if index, _, err := read(t, bed, bed.KubeconfigFor("shop", "nobody")); index != nil || !errors.Is(err, contract.ErrForbidden) {
		t.Errorf("without rights: got an index (%t) and %v", index != nil, err)
	}
}
