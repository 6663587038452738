package trust_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// runbook runs the stages of docs/guides/rotation.md: remesh as the shipped account, kubectl as an administrator.
type runbook struct {
	*mesh
	stages []string
	dir    string
}

func newRunbook(m *mesh) *runbook {
	m.T.Helper()
	text, err := os.ReadFile(rig.Path(m.T, "docs/guides/rotation.md"))
	m.Must(err)
	book := &runbook{mesh: m, dir: m.T.TempDir()}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		book.stages = append(book.stages, block[1])
	}
	if len(book.stages) != 3 {
		m.T.Fatalf("the runbook has %d stages, want 3", len(book.stages))
	}
	return book
}

// stage returns the summary that the stage saved, and fails the test unless the stage passed.
func (b *runbook) stage(n int) (run rig.Result) {
	b.T.Helper()
	prelude := fmt.Sprintf("kubectl() { %q --kubeconfig %q \"$@\"; }\nremesh() { %q \"$@\"; }\n", b.Kubectl, b.Kubeconfig(), rig.Binary(b.T))
	cmd := exec.CommandContext(b.T.Context(), "sh", "-ec", prelude+b.stages[n-1])
	cmd.Dir = b.dir
	cmd.Env = append(slices.Clone(b.Env), "PATH="+os.Getenv("PATH"), "HOME="+b.dir, "OLD_ROOT="+b.a.Fingerprint(), "NEW_ROOT="+b.b.Fingerprint())
	if out, err := cmd.CombinedOutput(); err != nil {
		b.T.Fatalf("stage %d: %v\n%s", n, err, out)
	}
	saved, err := os.ReadFile(filepath.Join(b.dir, fmt.Sprintf("step%d.json", n)))
	b.Must(err)
	b.Must(json.Unmarshal(saved, &run.Summary))
	return run
}

func TestTheRunbookCarriesARotationFromEndToEnd(t *testing.T) {
	if _, err := exec.LookPath("jq"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("skipped: the runbook needs jq")
	}
	m := newMesh(t, linkerd.Options{})
	book := newRunbook(m)
	a := m.a.Fingerprint()
	b := m.b.Fingerprint()
	oldIssuer := m.Issuer()
	newIssuer := m.b.NewIssuer()
	m.Expect(m.Run(), converged)

	t.Log("the issuer is switched before the bundle has its root")
	m.SetIssuer(newIssuer)
	m.expectHold(m.Run("--force"), "Restore the previous issuer")
	m.Remesh("resume", "--drop-force")

	t.Log("step 1, with the issuer switched before the pods have the bundle")
	m.SetBundle(pki.Bundle(m.a, m.b))
	m.expectHold(m.Run(), "Restore the issuer under root "+a[:12]+",")
	m.SetIssuer(oldIssuer)
	before := m.Plan()
	m.Expect(before, incomplete, append(with("planned", shop...), with("blocked control-plane", controlPlane...)...)...)
	if v := before.Trust[0]; v.SafeToSwitchIssuer || v.PodsOnOldBundle != 6 || len(v.InTheWay) != 5 || before.Reasons("web") != "cert-rotated" {
		t.Errorf("before step 1's pass: %+v", v)
	}
	m.Contains(m.Remesh("plan").Stdout, "step 1 of 3")
	m.ClearPodEvents()
	first := book.stage(1)
	m.Expect(first, converged, with("restarted", everything...)...)
	if order := m.Patched(); order[0] != "linkerd-identity" || slices.ContainsFunc(order[:3], func(name string) bool { return slices.Contains(shop, name) }) ||
		m.PodEvents().In("linkerd").MostRolling() != 1 {
		t.Errorf("restarts went in the order %v; want the control plane first, one at a time", order)
	}
	m.ExpectPatched(everything...)
	m.Same("removable anchors after step 1", first.Trust[0].RemovableAnchors)
	m.Contains(first.Trust[0].NextStep, "Switch the issuer", b[:12]+",")

	t.Log("a re-saved bundle and a renewed issuer are no change")
	m.SetBundle("# roots\r\n" + strings.ReplaceAll(pki.Bundle(m.b, m.a, m.b), "\n", "\r\n"))
	m.SetIssuer(m.a.NewIssuer())
	m.Expect(m.Run("--allow", "control-plane"), converged)

	t.Log("step 2, with the old root dropped before the leaves have left it")
	m.SetIssuer(newIssuer)
	before = m.Plan()
	m.Same("removable anchors before step 2's pass", before.Trust[0].RemovableAnchors)
	m.Same("reasons", []string{before.Reasons("web")}, "issuer-rotated")
	m.SetBundle(m.b.PEM())
	m.expectHold(m.Run("--allow", "control-plane"), "Restore root "+a[:12]+" in")
	m.SetBundle(pki.Bundle(m.a, m.b))
	second := book.stage(2)
	m.ExpectPatched(slices.DeleteFunc(slices.Clone(everything), func(name string) bool { return name == "linkerd-identity" })...)
	if v := second.Trust[0]; v.LeavesPerRoot[b] != 6 || v.LeavesPerRoot[a] != 0 || v.IssuerRoot != b {
		t.Errorf("after step 2: %+v", v)
	}

	t.Log("step 3")
	m.SetBundle(m.b.PEM())
	m.Expect(book.stage(3), converged, with("restarted", everything...)...)
	m.ExpectPatched(everything...)
	m.Expect(m.Run(), converged)
}

func TestUnderCertManagerTheIssuerIsLearnedFromLeavesOrItsSecret(t *testing.T) {
	m := newMesh(t, linkerd.Options{CertManager: true}, "issuer-secret")
	m.trustBoth()
	m.NextSecond()
	m.SetIssuer(m.b.NewIssuer())

	m.Expect(m.Plan("-n", "shop"), converged)
	if slices.ContainsFunc(m.Audit(), func(e testbed.AuditEntry) bool { return e.Resource == "secrets" }) {
		t.Error("a Secret was read without the opt-in")
	}
	m.Expect(m.Plan("-n", "shop", "--issuer-secret"), incomplete, with("planned", shop...)...)

	m.proxies.RenewLeaves(testbed.In("shop", "cart"))
	m.Expect(m.Run("-n", "shop"), converged, "web restarted")
	m.ExpectPatched("web")
}

func TestVerdictsSpeakForTheWholeMeshOrNotAtAll(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.Job("shop", "import")
	m.Deployment("shop", "excused", testbed.Annotation("remesh.dev/skip", "true"))
	m.Settle()
	m.trustBoth()
	verdict := func(flags ...string) (bool, []string) {
		v := m.Plan(flags...).Trust[0]
		return v.SafeToSwitchIssuer, v.InTheWay
	}

	safe, inTheWay := verdict()
	m.Same("in the way", inTheWay, "shop/Deployment/excused", "shop/Job/import")
	if safe {
		t.Error("safe, with a Job and a skipped workload on the old bundle")
	}
	m.SetRule("done", testbed.In("shop", "import"), testbed.Behavior{Complete: true})
	m.EditDeployment("shop", "excused", testbed.Replicas(0))
	m.Settle()
	if safe, inTheWay := verdict(); !safe {
		t.Errorf("not safe, with %v in the way", inTheWay)
	}
	for _, flags := range [][]string{{"-n", "shop"}, {"--probe", "off"}} {
		if safe, _ := verdict(flags...); safe {
			t.Errorf("safe, with %v", flags)
		}
	}
}

func TestANarrowPassLooksAtTheWholeMeshDuringARotation(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.Rig.Namespace("other", testbed.LinkerdEnabled())
	m.Deployment("other", "behind")
	m.Settle()
	m.SetBundle(pki.Bundle(m.a, m.b))
	m.RestartControlPlane()
	m.Expect(m.Run("-n", "shop"), converged, with("restarted", shop...)...)
	m.ResetAudit()

	m.SetIssuer(m.b.NewIssuer())
	m.expectHold(m.Run("-n", "shop"), "deployment/behind in other")
}

func TestADroppedRootHoldsWhileLeavesAreUnchecked(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.trustBoth()
	m.SetIssuer(m.b.NewIssuer())
	m.SetBundle(m.b.PEM())

	m.expectHold(m.Run("--probe", "off"), "could not be checked", "wait until")
	m.SetValues(func(v *linkerd.Values) { v.Identity.Issuer.IssuanceLifetime = "1ms" })
	m.Expect(m.Run("--probe", "off", "-n", "shop"), converged, with("restarted", shop...)...)
}

func TestAMeshThatIsAlreadyDownIsMendedAsUrgentOverSeveralPasses(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.SetBundle(m.b.PEM())
	m.SetIssuer(m.b.NewIssuer())
	m.RestartControlPlane()
	m.EditDeployment("shop", "web", testbed.Annotation("remesh.dev/wave", "1"))
	m.SetRule("sick", testbed.In("shop", "cart"), testbed.Behavior{Unready: testbed.WholePod})

	run := m.Run("-l", "app=web", "--window", "Sun 03:00-03:01")
	m.Expect(run, converged, "web restarted")
	m.Contains(run.Warned(), "already down")
	m.ClearRule("sick")
	m.Expect(m.Run(), converged, "cart restarted")
}

func TestABrokenBundleOrIssuerHoldsEveryRestart(t *testing.T) {
	m := newMesh(t, linkerd.Options{})
	m.Upgrade(linkerd.NewVersion)
	good := m.Issuer()

	m.SetIssuer(m.a.NewIssuer(pki.Expired()))
	m.expectHold(m.Run(), "expired", "Renew the issuer")
	m.SetIssuer(m.a.NewIssuer(pki.ExpiresIn(20 * 24 * time.Hour)))
	m.Contains(m.Plan().Warned(), "issuer certificate expires", "30 days")
	m.SetIssuer(good)
	m.SetBundle(m.a.PEM() + m.b.PEM()[:200])
	m.expectHold(m.Run(), "cut short", "linkerd-identity-trust-roots")
}
