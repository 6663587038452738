package gates

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
)

func TestPodsBehindAConfiguredGatewayOrExportGetTheGateAndNoOthers(t *testing.T) {
	r := rig.New(t)
	installGateways(t, r.Bed)
	installExports(t, r.Bed)
	r.Namespace("shop", optedIn)
	r.Namespace("lab")
	gated := []string{"http", "grpc", "granted", "exported"}
	ungated := []string{"ungranted", "other-gateway", "mesh", "multicluster", "unrouted", "no-selector"}
	r.Apply(services("shop", slices.Concat(gated, ungated[:len(ungated)-1])...) + services("lab", "http") +
		strings.Replace(services("shop", "no-selector"), "selector: {app: no-selector}, ", "", 1) +
		route(routes.HTTPRoute, "shop", "http", lattice, "http", "no-selector") +
		route(routes.GRPCRoute, "shop", "grpc", lattice, "grpc") +
		route(routes.HTTPRoute, "edge", "across", "{name: lattice}", "shop/granted", "shop/ungranted") + grant("granted") +
		route(routes.HTTPRoute, "shop", "other-gateway", envoy, "other-gateway") +
		route(routes.HTTPRoute, "shop", "mesh", `{group: "", kind: Service, name: mesh}`, "mesh") +
		route(routes.HTTPRoute, "lab", "http", lattice, "http") +
		export(routes.LatticeGroup, "shop", "exported") + export(routes.MulticlusterGroup, "shop", "multicluster"))
	// A token's volume has a random name, which would keep two pods from being compared.
	own := []testbed.Option{testbed.ReadinessGate("example.com/own"), testbed.PodSpec(func(s *corev1.PodSpec) { s.AutomountServiceAccountToken = new(false) })}
	untouched := admitted(r, "shop", "http", own...)
	h := startHook(r)
	awaitGates(r, "http", latticeGate)

	t.Run("stored pods", func(t *testing.T) {
		r := r.For(t)
		for _, name := range slices.Concat(gated, ungated) {
			r.Deployment("shop", name)
			r.Eventually("a pod of "+name, func() bool { return len(r.Pods("shop", name)) > 0 })
			var want []string
			if slices.Contains(gated, name) {
				want = []string{latticeGate}
			}
			r.Same("gates of "+name, gatesOf(r.Pods("shop", name)[0]), want...)
		}
		r.Same("gates in a namespace without the label", gatesOf(admitted(r, "lab", "http")))
	})
	t.Run("once, and nothing else", func(t *testing.T) {
		r := r.For(t)
		r.Same("gates", gatesOf(admitted(r, "shop", "http", testbed.ReadinessGate(latticeGate))), latticeGate)
		got := admitted(r, "shop", "http", own...)
		want := untouched.DeepCopy()
		want.UID = got.UID
		want.CreationTimestamp = got.CreationTimestamp
		want.ManagedFields = got.ManagedFields
		want.Spec.ReadinessGates = append(want.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: latticeGate})
		if !equality.Semantic.DeepEqual(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	})
	t.Run("no call for a pod, and no write at all", func(t *testing.T) {
		r := r.For(t)
		if writes := r.Writes(); len(writes) > 0 {
			t.Errorf("it wrote: %v", writes)
		}
		r.ResetAudit()
		for range 20 {
			r.Same("gates", gatesOf(admitted(r, "shop", "grpc")), latticeGate)
		}
		// What has no resource is its periodic discovery.
		if calls := slices.DeleteFunc(r.Audit(), func(e testbed.AuditEntry) bool { return e.Resource == "" }); len(calls) > 0 {
			t.Errorf("it called: %v", calls)
		}
	})
	t.Run("it follows changes", func(t *testing.T) {
		r := r.For(t)
		r.Apply(grant("ungranted"))
		awaitGates(r, "ungranted", latticeGate)
		r.Apply(route(routes.GRPCRoute, "shop", "grpc", envoy, "grpc"))
		awaitGates(r, "grpc")
		r.Must(r.Client.CoreV1().Services("shop").Delete(t.Context(), "exported", metav1.DeleteOptions{}))
		awaitGates(r, "exported")
	})
	t.Run("it serves a renewed certificate", func(t *testing.T) {
		leaf := h.renew()
		if _, served := h.probe(); !served.Equal(leaf.X509) {
			t.Error("it serves the old one")
		}
	})
	t.Run("pods are admitted while it is down", func(t *testing.T) {
		r := r.For(t)
		h.Signal(syscall.SIGTERM)
		if exit := h.Wait().Exit; exit != 0 {
			t.Errorf("exit status %d", exit)
		}
		r.Same("gates", gatesOf(admitted(r, "shop", "http")))
	})
}

func TestTheWebhookFindsLateCRDsAndAddsNothingWhileItCannotWatch(t *testing.T) {
	t.Parallel()
	const gate = "example.com/registered"
	r := rig.New(t)
	r.Namespace("shop", optedIn)
	h := startHook(r, "--readiness-gates", "example.com/envoy="+gate)
	h.awaitReady(true)
	if strings.Contains(h.Stderr(), `"warn"`) {
		t.Errorf("absent CRDs made it warn: %s", h.Stderr())
	}
	installGateways(t, r.Bed)
	r.Apply(services("shop", "web", "api") + route(routes.HTTPRoute, "shop", "web", envoy, "web") + route(routes.HTTPRoute, "shop", "api", lattice, "api"))
	awaitGates(r, "web", gate)
	r.Same("gates behind a controller that is no longer configured", gatesOf(admitted(r, "shop", "api")))

	// Rights are checked only when a watch opens.
	r.Must(r.Client.RbacV1().ClusterRoleBindings().Delete(t.Context(), account, metav1.DeleteOptions{}))
	r.RestartAPIServer()
	h.awaitReady(false)
	r.Same("gates while it cannot watch", gatesOf(admitted(r, "shop", "web")))
	r.Apply(shipped(t, "components/webhook/rights.yaml"))
	awaitGates(r, "web", gate)
}

func TestTheWebhookNeedsACertificate(t *testing.T) {
	for cause, flags := range map[string][]string{
		"only over HTTPS": nil,
		"no such file":    {"--tls-cert-file", "absent.crt", "--tls-key-file", "absent.key"},
	} {
		got := rig.Start(t, nil, "", append([]string{"webhook", "--listen", "127.0.0.1:0"}, flags...)...).Wait()
		if got.Exit != 2 || !strings.Contains(got.Stderr, cause) || !strings.Contains(got.Stderr, "REMESH_TLS_CERT_FILE") {
			t.Errorf("%v: exit status %d: %s", flags, got.Exit, got.Stderr)
		}
	}
}
