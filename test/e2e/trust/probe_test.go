package trust_test

import (
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/proxies"
)

func TestAnExpiredLeafRestartsItsWorkloadAlone(t *testing.T) {
	m := newMesh(t, linkerd.Options{}, "port-forward")
	m.Istio(istio.Options{})
	m.Rig.Namespace("store", testbed.IstioEnabled())
	m.Deployment("store", "stock", testbed.Replicas(2))
	m.Deployment("store", "till")
	m.Settle()

	// Outside a cluster, auto means port-forward.
	for setting, route := range map[string]proxies.Route{"direct": proxies.Direct, "auto": proxies.PortForward} {
		m.proxies.ExpireLeaf(m.Pods("shop", "web")[1])
		m.proxies.ExpireLeaf(m.Pods("store", "stock")[0])
		all := func() int { return m.proxies.Connections(proxies.Direct) + m.proxies.Connections(proxies.PortForward) }
		before := all()
		beforeOnRoute := m.proxies.Connections(route)

		run := m.Run("--probe", setting, "--window", "Sun 03:00-03:01")
		m.Expect(run, converged, "web restarted", "stock restarted")
		m.Same("reasons", []string{run.Reasons("web"), run.Reasons("stock")}, "cert-expired", "cert-expired")
		m.ExpectPatched("web", "stock")
		if made := all() - before; made == 0 || made != m.proxies.Connections(route)-beforeOnRoute || run.Trust[0].PodsUnchecked+run.Trust[1].PodsUnchecked > 0 {
			t.Errorf("--probe %s made %d connections, not all by %s; verdicts %+v", setting, made, route, run.Trust)
		}
	}
}

func TestABrokenIssuerStopsAtTheCanary(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.Upgrade(linkerd.NewVersion)
	m.Expect(m.Run(), converged, with("restarted", shop...)...)
	m.ResetAudit()
	m.proxies.BreakIssuer(true)
	m.proxies.RenewLeaves(testbed.In("shop"))

	m.Expect(m.Run("--max-failures", "1"), failed, "web failed still-stale", "cart deferred halted")
	m.Expect(m.Run("--max-failures", "1"), failed, "web blocked no-effect", "cart deferred halted")
	m.ExpectPatched("web")
}

func TestPodsThatCannotBeProbedAreUncheckedAndKeepTheirReasons(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.proxies.Blackhole(testbed.In("shop", "cart"))
	one := m.Plan()
	m.Expect(one, converged)
	if v := one.Trust[0]; v.PodsUnchecked != 1 || v.SafeToSwitchIssuer {
		t.Errorf("with one pod silent: %+v", v)
	}

	m.Upgrade(linkerd.NewVersion)
	m.proxies.Blackhole(testbed.All())
	before := m.proxies.Connections(proxies.Direct)
	all := m.Run()
	m.Expect(all, converged, with("restarted", shop...)...)
	if asked := m.proxies.Connections(proxies.Direct) - before; all.Trust[0].PodsUnchecked != 6 || asked != 6 || strings.Count(all.Warned(), "could not be probed") != 1 {
		t.Errorf("with every pod silent: %d connections, %+v, warnings %q", asked, all.Trust[0], all.Warnings)
	}
}
