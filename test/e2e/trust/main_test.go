package trust_test

import (
	"slices"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	converged  = contract.Converged
	incomplete = contract.Incomplete
	failed     = contract.OutcomeFailed
)

var (
	controlPlane = []string{"linkerd-destination", "linkerd-identity", "linkerd-proxy-injector"}
	shop         = []string{"cart", "web"}
	everything   = slices.Concat(controlPlane, shop)
)

// mesh is a Linkerd under root A, with two Deployments whose proxies answer probes.
type mesh struct {
	*rig.Rig
	*testbed.Linkerd
	proxies *testbed.Proxies
	a, b    *pki.Cert
}

func newMesh(t *testing.T, options linkerd.Options, components ...string) *mesh {
	t.Helper()
	t.Parallel()
	r := rig.New(t, components...)
	m := &mesh{Rig: r, Linkerd: r.Linkerd(options), proxies: r.ServeProxies(), b: pki.NewRoot()}
	m.a = m.Issuer().Root()
	r.Namespace("shop", testbed.LinkerdEnabled())
	r.Deployment("shop", "cart")
	r.Deployment("shop", "web", testbed.Replicas(2))
	r.Settle()
	r.Env = append(r.Env, "REMESH_PROBE=direct")
	return m
}

// trustBoth takes the first step of a rotation to its end.
func (m *mesh) trustBoth() {
	m.T.Helper()
	m.SetBundle(pki.Bundle(m.a, m.b))
	if run := m.Run("--allow", "control-plane"); run.Outcome != converged {
		m.T.Fatalf("step 1: %s", run.Message)
	}
	m.ResetAudit()
}

// expectHold checks that a pass fails as unsafe, says what to restore, and restarts nothing.
func (m *mesh) expectHold(run rig.Result, words ...string) {
	m.T.Helper()
	if run.Outcome != failed || run.Exit != 1 || run.Trust[0].SafeToSwitchIssuer || len(run.Trust[0].RemovableAnchors) > 0 {
		m.T.Fatalf("outcome %s with exit status %d and verdicts %+v, want a hold", run.Outcome, run.Exit, run.Trust)
	}
	for _, w := range run.Workloads {
		if w.Namespace == "shop" && w.Cause != contract.TrustUnsafe {
			m.T.Errorf("%s is %s %s, want trust-unsafe", w.Name, w.Result, w.Cause)
		}
	}
	m.Contains(run.Message, append(words, "trust is unsafe")...)
	m.ExpectPatched()
}

func with(result string, names ...string) (lines []string) {
	for _, name := range names {
		lines = append(lines, name+" "+result)
	}
	return lines
}
