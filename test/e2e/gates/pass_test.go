package gates

import (
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// heldPod waits for the workload's pod that only its gate keeps unready.
func heldPod(r *rig.Rig, name string) (pod *corev1.Pod) {
	r.T.Helper()
	r.Eventually("a pod of "+name+" that waits for its gate", func() bool {
		pods := r.Pods("shop", name)
		i := slices.IndexFunc(pods, func(p *corev1.Pod) bool { return kube.Condition(p, corev1.PodReady).Reason == "ReadinessGatesNotReady" })
		if i >= 0 {
			pod = pods[i]
		}
		return i >= 0
	})
	return pod
}

func TestOlderPodsRestartOnceForTheirGateAndOnlyWithAnInjector(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Linkerd(linkerd.Options{})
	installGateways(t, r.Bed)
	installExports(t, r.Bed)
	r.Namespace("shop", testbed.LinkerdEnabled(), optedIn)
	r.Deployment("shop", "web")
	r.Deployment("shop", "worker")
	r.Settle("shop")
	r.Apply(services("shop", "web", "worker") + grant("web") + route(routes.HTTPRoute, "edge", "front", lattice, "shop/web"))
	old := r.Pods("shop", "web")[0]

	got := r.Run()
	r.Expect(got, contract.Converged)
	r.Contains(got.Warned(), "deployment/web in shop", latticeGate, "a new pod would not get it", "remesh.dev/readiness-gates=enabled")
	r.ExpectPatched()

	startHook(r)
	awaitGates(r, "web", latticeGate)
	got = r.Run("--preflight", "off")
	r.Expect(got, contract.Converged)
	r.Contains(got.Warned(), latticeGate, "PREFLIGHT is off")
	r.ExpectPatched()

	const via = "HTTPRoute edge/front on Gateway edge/lattice"
	got = r.Plan("-n", "shop")
	r.Expect(got, contract.Incomplete, "web planned")
	r.Same("routes", got.Workload("web").ExposedBy, via)
	r.Contains(r.Remesh("plan", "-n", "shop").Stdout, via)
	r.Contains(r.Remesh("explain", "deployment/web", "-n", "shop").Stdout, via, "gate-missing")

	pass := r.StartRun("-n", "shop", "--log-level", "debug")
	pod := heldPod(r, "web")
	r.Eventually("the pass to name the gate", func() bool { return strings.Contains(pass.Stderr(), "waits for readiness gate "+latticeGate) })
	if pass.Exited() || !slices.ContainsFunc(r.Pods("shop", "web"), func(p *corev1.Pod) bool { return p.UID == old.UID && p.DeletionTimestamp == nil }) {
		t.Fatal("the pass ended, or the old pod left, before the gate was set")
	}
	r.SetGate(pod, latticeGate, true)
	got = pass.Wait()
	r.Expect(got, contract.Converged, "web restarted")
	r.Same("reasons", []string{got.Reasons("web")}, "gate-missing")
	r.ExpectPatched("web")

	got = r.Run()
	r.Expect(got, contract.Converged)
	r.Same("warnings", got.Warnings)
	r.ExpectPatched()
	r.Contains(r.Remesh("explain", "deployment/web", "-n", "shop").Stdout, via)

	// Behind an export now, and nothing sets the gate.
	r.Apply(export(routes.LatticeGroup, "shop", "worker"))
	awaitGates(r, "worker", latticeGate)
	got = r.RunOutOfProgress(func(log string) bool { return strings.Contains(log, "waits for readiness gate "+latticeGate) })
	r.Expect(got, contract.OutcomeFailed, "worker failed timeout")
	r.Contains(got.Workload("worker").Detail, latticeGate)
	r.ExpectPatched("worker")
	r.Expect(r.Run("--rollout-timeout", "3s"), contract.OutcomeFailed, "worker failed timeout")
	r.ExpectPatched()
	r.SetGate(heldPod(r, "worker"), latticeGate, true)
	r.Settle("shop")
	r.Expect(r.Run(), contract.Converged)
	r.ExpectPatched()
}

func TestExposedWorkloadsGoLastAndBackendsOfARouteGoApart(t *testing.T) {
	r := rig.New(t)
	mesh := r.Linkerd(linkerd.Options{})
	installGateways(t, r.Bed)
	r.Namespace("shop", testbed.LinkerdEnabled())
	// By name and size alone, blue would be the canary, and roll together with green and kiosk.
	for _, name := range []string{"blue", "green", "kiosk"} {
		r.Deployment("shop", name, testbed.Replicas(2))
	}
	r.Deployment("shop", "mailer")
	r.Deployment("shop", "worker")
	r.Apply(services("shop", "blue", "green", "kiosk", "mailer") +
		route(routes.HTTPRoute, "shop", "site", envoy, "blue", "green") + route(routes.GRPCRoute, "shop", "kiosk", envoy, "kiosk") +
		route(routes.HTTPRoute, "shop", "mesh", `{group: "", kind: Service, name: mailer}`, "mailer"))
	r.Settle("shop")
	restarted := []string{"blue restarted", "green restarted", "kiosk restarted", "mailer restarted", "worker restarted"}

	mesh.Upgrade(linkerd.NewVersion)
	r.ClearPodEvents()
	// While blue cannot finish, kiosk shows that there was room for green.
	r.SetRule("hold", testbed.All(testbed.In("shop", "blue"), testbed.WithProxy(linkerd.NewVersion)), testbed.Behavior{Unready: testbed.WholePod})
	pass := r.StartRun()
	r.Eventually("kiosk's restart", func() bool { return slices.Equal(r.ProxyTags("shop", "kiosk"), []string{linkerd.NewVersion}) })
	if patched := r.Patched(); patched[0] != "mailer" || slices.Contains(patched, "green") {
		t.Errorf("patched in the order %q", patched)
	}
	r.ClearRule("hold")
	r.Expect(pass.Wait(), contract.Converged, restarted...)
	if most := r.PodEvents().Of("blue", "green").MostRolling(); most != 1 {
		t.Errorf("%d backends of one route rolled together", most)
	}

	r.Must(kube.Update(t.Context(), r.Client.RbacV1().ClusterRoles(), "remesh", func(role *rbacv1.ClusterRole) {
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.APIGroups, routes.GatewayGroup) })
	}))
	r.Eventually("the loss of the right", func() bool {
		return !r.Allowed(rig.User, authorizationv1.ResourceAttributes{Verb: "list", Group: routes.GatewayGroup, Resource: "httproutes"})
	})
	r.ClearPodEvents()
	r.NextSecond()
	got := r.Run("--force", "-n", "shop")
	r.Expect(got, contract.Incomplete, restarted...)
	r.Contains(got.Warned(), "unknown which workloads carry outside traffic", "routes")
	if most := r.PodEvents().In("shop").MostRolling(); most != 1 {
		t.Errorf("%d workloads rolled together while their routes were unknown", most)
	}
}
