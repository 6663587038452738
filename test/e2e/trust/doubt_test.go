package trust_test

import (
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func TestUnderCertManagerAnEarlySwitchStopsAtTheFirstNewCertificate(t *testing.T) {
	m := newMesh(t, linkerd.Options{CertManager: true}, "issuer-secret")
	m.SetBundle(pki.Bundle(m.a, m.b))
	m.SetIssuer(m.b.NewIssuer())
	m.expectHold(m.Run("--allow", "control-plane", "--issuer-secret"), "Restore the issuer")

	run := m.Run("--allow", "control-plane")
	m.ExpectPatched("linkerd-identity")
	m.expectHold(run, "Restore the issuer")
}

func TestAFailedPartOfTheControlPlaneHoldsBackTheRest(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.SetBundle(pki.Bundle(m.a, m.b))
	m.SetRule("registry", testbed.In("linkerd"), testbed.Behavior{PullFails: linkerd.ProxyContainer})

	for range 2 {
		m.Expect(m.Run("--allow", "control-plane", "--ready-timeout", "0"), failed,
			append(with("deferred mesh-not-ready", "linkerd-destination", "linkerd-proxy-injector", "cart", "web"), "linkerd-identity failed crash")...)
	}
	m.ExpectPatched("linkerd-identity")
}

func TestARotationThatBeganBeforeTheFirstPassIsNotSafeYet(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.SetBundle(pki.Bundle(m.a, m.b))
	for _, name := range shop {
		m.EditDeployment("shop", name, testbed.PodLabel("rolled", "by-hand"))
	}
	m.Settle()
	plan := m.Plan()
	m.Expect(plan, incomplete, with("blocked control-plane", controlPlane...)...)
	if plan.Trust[0].SafeToSwitchIssuer {
		t.Error("safe, while the identity service has the old bundle")
	}

	m.RestartControlPlane()
	m.SetRule("hold", testbed.In("shop", "pending"), testbed.Behavior{Hold: true})
	m.Deployment("shop", "pending")
	m.Eventually("a pod that has not started", func() bool { return len(m.Pods("shop", "pending")) == 1 })
	if v := m.Plan().Trust[0]; !v.SafeToSwitchIssuer {
		t.Errorf("a pending pod that has the bundle stands in the way: %+v", v)
	}
}

func TestAnEventWaitsForItsAnchor(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	event := `{"specversion":"1.0","id":"1","source":"test","type":"trust-anchor-rotated","data":{"anchor":"` + m.b.Fingerprint() + `","namespaces":"shop"}}`
	p := m.StartEvent(event)
	m.Eventually("the pass to wait", func() bool { return strings.Contains(p.Stderr(), "waiting for the mesh") })
	m.SetBundle(pki.Bundle(m.a, m.b))
	m.Expect(p.Wait(), converged, with("restarted", shop...)...)
}

func TestIstioRootsEditedBeforeTheFirstPassWaitForTheEvent(t *testing.T) {
	r, mesh, _ := newStore(t)
	mesh.SetRoots(pki.Bundle(mesh.Root, pki.NewRoot()))

	timer := r.Run()
	r.Expect(timer, converged)
	if timer.Trust[0].SafeToSwitchIssuer {
		t.Error("safe, with proxies older than the roots")
	}
	r.Expect(r.StartEvent(rotated).Wait(), converged, with("restarted", "stock", "till")...)
}
