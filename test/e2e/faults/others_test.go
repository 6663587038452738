package faults_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/faults/proxy"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
)

func TestAStolenLeaseStopsTheWrites(t *testing.T) {
	w := newWorld(t, four)
	pass, release := w.midway()
	w.stealLease()
	got := pass.Wait()
	if got.Outcome == contract.Converged || got.Exit == 0 {
		t.Errorf("the pass that lost its Lease ended as %s, with exit status %d", got.Outcome, got.Exit)
	}
	w.Contains(got.Message, "Lease")
	w.ExpectPatched("a", "b", "c")
	lease, err := w.Client.CoordinationV1().Leases(rig.Namespace).Get(t.Context(), "remesh", metav1.GetOptions{})
	w.Must(err)
	if holder := lease.Spec.HolderIdentity; holder == nil || *holder != "thief" {
		t.Error("the pass took the Lease back, or freed it")
	}

	w.runOutLease()
	w.expectRestarted(w.adopt(release), "b", "c", "d")
	w.expectWell("d")
}

func TestWorkloadsDeletedOrRecreatedMidRolloutAreLetGo(t *testing.T) {
	w := newWorld(t, four)
	pass, release := w.midway()
	w.remove("b")
	w.recreate("c")
	w.Eventually("their slots to be used", func() bool { return len(w.Patched()) == 4 })
	release()

	w.expectRestarted(pass.Wait(), "a", "d")
	w.expectWell(four...)
}

func TestWorkloadsScaledOrRedeployedMidRolloutRestartOnce(t *testing.T) {
	w := newWorld(t, []string{"a", "b", "c", "d", "e"})
	pass, release := w.midway()
	w.scale("b", 3)
	w.redeploy("c")
	// d is scaled between its judgement and its patch, and e redeployed before its turn.
	arrived, proceed := w.stall(proxy.All(proxy.Patches, proxy.Path("d")))
	w.redeploy("e")
	w.Eventually("e to be current", func() bool { return slices.Equal(w.ProxyTags("shop", "e"), []string{w.version}) })
	release()
	arrived()
	w.scale("d", 0)
	delete(w.homes, "d")
	w.Eventually("d to have no pod", func() bool { return len(w.Pods("shop", "d")) == 0 })
	proceed()

	w.expectRestarted(pass.Wait(), "a", "b", "c")
	w.expectWell("a", "b", "c")
}

func TestANamespaceDeletedAndRecreatedMidRolloutIsLetGo(t *testing.T) {
	w := newWorld(t, []string{"d"}, "a", "b", "c")
	pass, release := w.midway()
	arrived, proceed := w.stall(proxy.Patches)
	w.removeNamespace("depot")
	arrived()
	w.awaitNoNamespace("depot")
	release()
	w.populate("depot", "b")
	proceed()

	w.expectRestarted(pass.Wait(), "d")
	w.expectWell(four...)
}

func TestANamespaceDeletedDuringADryRunBlocksNothing(t *testing.T) {
	w := newWorld(t, []string{"a"})
	arrived, proceed := w.stall(proxy.DryRuns)
	pass := w.StartRun()
	arrived()
	w.removeNamespace("shop")
	w.Eventually("admission to know", func() bool {
		_, err := w.Client.CoreV1().Pods("shop").Create(t.Context(), testbed.Pod("shop", "late"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
	proceed()

	w.expectRestarted(pass.Wait())
	w.expectWell()
}

func TestASecondUpgradeMidPassRestartsOncePerVersion(t *testing.T) {
	w := newWorld(t, four)
	pass, release := w.midway()
	w.upgrade(thirdProxy)
	release()

	w.expectRestarted(pass.Wait(), four...)
	w.expectWell("a", "b", "c", "a", "b", "c", "d")
}

func TestOneForbiddenNamespaceLeavesTheOthersDone(t *testing.T) {
	w := newWorld(t, []string{"a", "b"}, "c")
	// The real authorizer refuses whatever is asked in depot.
	forbidden := w.proxy.Inject(proxy.Path("namespaces/depot"), proxy.As(w.stranger()))

	named := w.Run("-n", "shop,depot", "-l", "app!=b")
	w.Expect(named, contract.Incomplete, "a restarted")
	w.Contains(named.Warned(), "namespace depot was not read")
	w.Expect(w.Run(), contract.Incomplete, "b restarted", "c blocked rejected")
	w.ExpectPatched("a", "b")

	forbidden.Lift()
	w.expectRestarted(w.Run(), "c")
	w.expectWell("c")
}

func TestANamespaceForbiddenMidRolloutLeavesTheOthersDone(t *testing.T) {
	w := newWorld(t, []string{"c", "d"}, "a", "b")
	pass, release := w.midway()
	forbidden := w.proxy.Inject(proxy.Path("namespaces/depot"), proxy.As(w.stranger()))
	w.proxy.BreakWatches()
	w.awaitHits(forbidden, 2)
	release()
	w.Eventually("d to restart", func() bool { return slices.Equal(w.ProxyTags("shop", "d"), []string{w.version}) })
	forbidden.Lift()

	w.expectRestarted(pass.Wait(), four...)
	w.expectWell(four...)
}

// Every other test would pass with a gauge that counts nothing.
func TestTheGaugeSeesARunAboveTheCap(t *testing.T) {
	w := newWorld(t, four)
	release := w.hold("b", "c", "d")
	pass := w.StartRun("--concurrency", "3")
	w.Eventually("three restarts to be counted", func() bool { return w.excess.Load() == 3 })
	release()
	w.expectRestarted(pass.Wait(), four...)
}
