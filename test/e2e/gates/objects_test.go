package gates

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
)

const (
	latticeController = "application-networking.k8s.aws/gateway-api-controller"
	latticeGate       = "application-networking.k8s.aws/pod-readiness-gate"

	// The parents that installGateways makes. Only the first one's controller has a gate.
	lattice = "{namespace: edge, name: lattice}"
	envoy   = "{namespace: edge, name: envoy}"
)

func installCRDs(t testing.TB, bed *testbed.Bed, pattern string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(recorded.Dir(t), "crds", pattern))
	if len(files) == 0 {
		t.Fatalf("no CRDs match %s", pattern)
	}
	bed.InstallCRDs(files...)
}

// standInCRD defines a kind whose real definition is not among the recorded data. It validates nothing.
func standInCRD(group, version, kind string) string {
	plural := strings.ToLower(kind) + "s"
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]s}
  versions:
    - {name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, plural, group, kind, version)
}

// installGateways installs the Gateway API, and two gateways in the namespace edge.
func installGateways(t testing.TB, bed *testbed.Bed) {
	t.Helper()
	installCRDs(t, bed, "gateway-api/*.yaml")
	bed.Namespace("edge")
	bed.Apply(gateway("lattice", latticeController) + gateway("envoy", "example.com/envoy"))
}

func installExports(t testing.TB, bed *testbed.Bed) {
	t.Helper()
	installCRDs(t, bed, "aws-lattice/*.yaml")
	bed.Apply(standInCRD(routes.MulticlusterGroup, "v1alpha1", "ServiceExport"))
}

func gateway(name, controller string) string {
	return fmt.Sprintf(`---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: %[1]s}
spec: {controllerName: %[2]s}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: edge, name: %[1]s}
spec:
  gatewayClassName: %[1]s
  listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]
`, name, controller)
}

// services selects the workloads of the same names.
func services(namespace string, names ...string) (manifest string) {
	for _, name := range names {
		manifest += fmt.Sprintf(`---
apiVersion: v1
kind: Service
metadata: {namespace: %s, name: %s}
spec: {clusterIP: None, selector: {app: %[2]s}, ports: [{port: 80}]}
`, namespace, name)
	}
	return manifest
}

// route takes its backends as name or namespace/name.
func route(kind routes.Kind, namespace, name, parent string, backends ...string) string {
	refs := make([]string, len(backends))
	for i, backend := range backends {
		refs[i] = "{port: 80, name: " + backend + "}"
		if elsewhere, service, qualified := strings.Cut(backend, "/"); qualified {
			refs[i] = "{port: 80, namespace: " + elsewhere + ", name: " + service + "}"
		}
	}
	return fmt.Sprintf(`---
apiVersion: gateway.networking.k8s.io/v1
kind: %s
metadata: {namespace: %s, name: %s}
spec: {parentRefs: [%s], rules: [{backendRefs: [%s]}]}
`, kind, namespace, name, parent, strings.Join(refs, ", "))
}

// grant lets the HTTPRoutes of edge refer to one Service of shop.
func grant(service string) string {
	return fmt.Sprintf(`---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {namespace: shop, name: %s}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: edge}]
  to: [{group: "", kind: Service, name: %[1]s}]
`, service)
}

func export(group, namespace, name string) string {
	return fmt.Sprintf("---\napiVersion: %s/v1alpha1\nkind: ServiceExport\nmetadata: {namespace: %s, name: %s}\n", group, namespace, name)
}

func gatesOf(pod *corev1.Pod) (gates []string) {
	for _, gate := range pod.Spec.ReadinessGates {
		gates = append(gates, string(gate.ConditionType))
	}
	return gates
}
