package routes_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

const (
	latticeGate = "application-networking.k8s.aws/pod-readiness-gate"
	cloudGate   = "example.com/registered"
)

var gates = []settings.Gate{
	{Controller: "application-networking.k8s.aws/gateway-api-controller", Condition: latticeGate},
	{Controller: "example.com/cloud", Condition: cloudGate},
}

// common is in every case: a Service for the pod, and gateways with and without a gate.
var common = []string{
	service("shop", "web", "selector: {app: web}"),
	class("lattice", "application-networking.k8s.aws/gateway-api-controller"),
	class("cloud", "example.com/cloud"),
	class("envoy", "example.com/envoy"),
	gateway("shop", "public", "lattice"),
	gateway("edge", "public", "cloud"),
	gateway("shop", "plain", "envoy"),
}

func object(kind, namespace, name, rest string) string {
	return fmt.Sprintf("{kind: %s, metadata: {namespace: %q, name: %s, generation: 2}, %s}", kind, namespace, name, rest)
}

func service(namespace, name, spec string) string {
	return object("Service", namespace, name, "spec: {"+spec+"}")
}

func class(name, controller string) string {
	return object("GatewayClass", "", name, "spec: {controllerName: "+controller+"}")
}

func gateway(namespace, name, class string) string {
	return object("Gateway", namespace, name, "spec: {gatewayClassName: "+class+"}")
}

func routeSpec(parents, backends string) string {
	return fmt.Sprintf("spec: {parentRefs: [%s], rules: [{backendRefs: [%s]}]}", parents, backends)
}

func httpRoute(namespace, parents, backends string) string {
	return object("HTTPRoute", namespace, "r", routeSpec(parents, backends))
}

func grant(namespace, from, to string) string {
	return object("ReferenceGrant", namespace, "g", fmt.Sprintf("spec: {from: [%s], to: [%s]}", from, to))
}

func export(group, namespace, name string) string {
	return object("ServiceExport", namespace, name, "apiVersion: "+group+"/v1alpha1")
}

func indexOf(t *testing.T, manifests []string) *routes.Index {
	t.Helper()
	var s routes.Snapshot
	for _, text := range manifests {
		switch head := decode[metav1.TypeMeta](t, text); head.Kind {
		case "Service":
			add(t, text, routes.ReduceService, &s.Services)
		case "HTTPRoute", "GRPCRoute":
			add(t, text, routes.Kind(head.Kind).Reduce, &s.Routes)
		case "ReferenceGrant":
			add(t, text, routes.ReduceGrant, &s.Grants)
		case "Gateway":
			add(t, text, routes.ReduceGateway, &s.Gateways)
		case "GatewayClass":
			add(t, text, routes.ReduceClass, &s.Classes)
		case "ServiceExport":
			add(t, text, routes.ReduceExport(head.GroupVersionKind().Group), &s.Exports)
		default:
			t.Fatalf("unknown kind in %s", text)
		}
	}
	return routes.NewIndex(s, gates)
}

func add[T, R any](t *testing.T, text string, reduce func(*T) (R, bool), to *[]R) {
	t.Helper()
	if record, keep := reduce(decode[T](t, text)); keep {
		*to = append(*to, record)
	}
}

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.Unmarshal([]byte(text), value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}
