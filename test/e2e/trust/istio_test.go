package trust_test

import (
	"testing"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func newStore(t *testing.T) (*rig.Rig, *testbed.Istio, *testbed.Proxies) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	mesh := r.Istio(istio.Options{})
	proxies := r.ServeProxies()
	r.Namespace("store", testbed.IstioEnabled())
	r.Deployment("store", "stock")
	r.Deployment("store", "till")
	r.Settle()
	r.Env = append(r.Env, "REMESH_PROBE=direct")
	return r, mesh, proxies
}

func TestIstioProxiesThatMissedAChangeOfRootsRestart(t *testing.T) {
	r, mesh, proxies := newStore(t)
	r.Expect(r.Run(), converged)
	mesh.SetRoots(pki.Bundle(mesh.Root.Reissue(), mesh.Root))
	r.Expect(r.StartEvent(rotated).Wait(), converged)

	mesh.SetRoots(pki.Bundle(mesh.Root, pki.NewRoot()))
	r.Deployment("store", "newer")
	r.Settle()
	r.NextSecond()
	proxies.RenewLeaves(testbed.In("store", "till"))
	held := r.Run("--window", "Sun 03:00-03:01")
	r.Expect(held, incomplete, "stock deferred window")
	if v := held.Trust[0]; v.PodsOnOldBundle != 1 || v.SafeToSwitchIssuer || held.Reasons("stock") != "cert-rotated" {
		t.Errorf("with one proxy behind: %+v", v)
	}

	run := r.Run()
	r.Expect(run, converged, "stock restarted")
	if !run.Trust[0].SafeToSwitchIssuer {
		t.Errorf("with every proxy current: %+v", run.Trust[0])
	}
	r.ExpectPatched("stock")
}

const rotated = `{"specversion":"1.0","id":"1","source":"test","type":"trust-anchor-rotated"}`

func TestWithNoRecordOnlyTheEventCountsAsAChange(t *testing.T) {
	r, mesh, _ := newStore(t)
	mesh.SetRoots(pki.NewRoot().PEM())

	r.Expect(r.Plan(), converged)
	r.Expect(r.StartEvent(rotated).Wait(), converged, with("restarted", "stock", "till")...)
	r.Expect(r.StartEvent(rotated).Wait(), converged)
	r.ExpectPatched("stock", "till")
}
