package pass_test

import (
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func (s *shop) breakRelease() {
	s.SetRule("bad release", testbed.WithProxy(newProxy), testbed.Behavior{Crash: linkerd.ProxyContainer})
}

func TestTheLeastRiskyCanaryGoesAloneAndThenAllRampUp(t *testing.T) {
	names := numbered("web", 5)
	s := newShop(t, names...)
	s.StatefulSet("shop", "a-db")
	s.Deployment("shop", "z-pair", testbed.Replicas(2))
	s.upgrade()
	s.hold(append(names, "a-db")...)

	p := s.StartRun("--concurrency", "4")
	s.awaitRolling(5)
	events := s.PodEvents().In("shop")
	canary := events.Of("z-pair")
	if first := events.Of(names...)[0]; s.rolled()[0] != "z-pair" || first.Time.Before(canary[len(canary)-1].Time) {
		t.Errorf("workloads rolled in the order %v, the second from %s", s.rolled(), first.Time)
	}
	if p.Exited() || len(s.rolled()) != 5 {
		t.Errorf("%d workloads rolled, want the canary and four more", len(s.rolled()))
	}
}

func TestACrashingReleaseTouchesThreeAndARollbackHealsThem(t *testing.T) {
	names := numbered("web", 20)
	s := newShop(t, names...)
	s.breakRelease()
	s.upgrade()
	broken := names[:3]

	for range 3 {
		s.Expect(s.Run(), failed, append(with("failed crash", broken...), with("deferred halted", names[3:]...)...)...)
	}
	s.Same("workloads with new pods", s.rolled(), broken...)
	s.ExpectPatched(broken...)

	s.mesh.Upgrade(oldProxy)
	s.EditDeployment("shop", "web-02", testbed.Annotation("remesh.dev/wave", "7"))
	s.Expect(s.Run("--window", closedWindow()), converged, with("restarted", broken...)...)
	s.ExpectPatched(broken...)
	s.Settle()
	s.expectProxies(oldProxy, names...)
}

func TestARollbackEvictsThePodThatAStatefulSetIsStuckOn(t *testing.T) {
	s := newShop(t)
	s.StatefulSet("shop", "db", testbed.Replicas(3))
	s.breakRelease()
	s.upgrade()
	s.Expect(s.Run(), failed, "db failed crash")

	s.mesh.Upgrade(oldProxy)
	s.Expect(s.Run(), converged, "db restarted")
	s.expectProxies(oldProxy, "db")
	if evictions := s.Writes("pods"); len(evictions) != 1 || evictions[0].Name != "db-2" || evictions[0].Subresource != "eviction" {
		t.Errorf("writes to pods: %v, want the eviction of db-2", evictions)
	}
}

func TestAFailedRestartFreesItsSlotAndResumeClearsIt(t *testing.T) {
	s := newShop(t, "bad", "cart", "web")
	s.SetRule("crash", testbed.All(testbed.In("shop", "bad"), testbed.WithProxy(newProxy)), testbed.Behavior{Crash: testbed.AppContainer})
	s.upgrade()

	s.Expect(s.Run("--concurrency", "1"), failed, "bad failed crash", "cart restarted", "web restarted")
	s.Expect(s.Run(), failed, "bad failed crash")
	s.ExpectPatched("bad", "cart", "web")

	stuck := s.PodEvents().Of("bad").At(kubelet.Created)[0].Pod
	s.SetRule("crash", named(stuck), testbed.Behavior{Crash: testbed.AppContainer})
	s.Remesh("resume")
	s.Expect(s.Run(), converged, "bad restarted")
}

func TestAnAttemptThatChangedNothingIsNotRepeated(t *testing.T) {
	s := newShop(t, "web")
	s.Settle()
	s.mesh.Freeze()
	s.upgrade()

	s.Expect(s.Run("--preflight", "off"), failed, "web failed still-stale")
	s.Settle()
	s.Expect(s.Run("--preflight", "off"), failed, "web blocked no-effect")
	s.Expect(s.Run("--ready-timeout", "0"), failed, "web blocked no-effect")
	s.ExpectPatched("web")

	s.Remesh("resume")
	s.Expect(s.Run("--preflight", "off"), failed, "web failed still-stale")
	s.Settle()
	s.mesh.Thaw()
	s.Expect(s.Run(), converged, "web restarted")
	s.ExpectPatched("web", "web")
}

func TestAStampThatIsRemovedIsReverted(t *testing.T) {
	s := newShop(t, "web")
	s.upgrade()
	s.hold()

	p := s.StartRun()
	s.awaitRolling(1)
	s.EditDeployment("shop", "web", testbed.PodAnnotation("kubectl.kubernetes.io/restartedAt", ""))
	s.Expect(p.Wait(), failed, "web failed reverted")
	s.Expect(s.Run(), failed, "web blocked no-effect")
	s.ExpectPatched("web")

	s.ClearRule("hold ")
	s.EditDeployment("shop", "web", testbed.Annotation("remesh.dev/method", "evict"), testbed.Annotation("remesh.dev/allow", "downtime"))
	s.Settle()
	s.Remesh("resume")
	s.Expect(s.Run(), converged, "web restarted")
}

func TestAProxyLostInALaterOutageIsCuredAgain(t *testing.T) {
	s := newShop(t, "web")
	s.upgrade()
	s.Expect(s.Run(), converged, "web restarted")
	s.mesh.Down()
	s.EditDeployment("shop", "web", testbed.Replicas(2))
	s.Settle()
	s.mesh.Up()

	run := s.Run()
	s.Expect(run, converged, "web restarted")
	s.Contains(run.Reasons("web"), "proxy-missing")
	s.expectProxies(newProxy, "web")
}

func TestARollbackHealsEveryKindAndMethod(t *testing.T) {
	crd := filepath.Join(recorded.Dir(t), "crds", "argo-rollouts", "rollout-crd.yaml")
	s := newShop(t)
	s.Argo(crd).Rollout("shop", "argo", testbed.Replicas(2))
	s.DaemonSet("shop", "agent")
	s.ReplicaSet("shop", "bare", testbed.Replicas(2))
	s.breakRelease()
	s.upgrade()
	names := []string{"argo", "agent", "bare"}
	s.Expect(s.Run(), failed, with("failed crash", names...)...)

	s.mesh.Upgrade(oldProxy)
	s.Expect(s.Run(), converged, with("restarted", names...)...)
	s.expectProxies(oldProxy, names...)
}

func TestABadProxySettingHasACanaryAndTakingItBackHeals(t *testing.T) {
	names := numbered("web", 3)
	s := newShop(t, names...)
	s.Settle()
	s.verifyTarget()
	const setting = "config.linkerd.io/proxy-log-level"
	s.SetRule("bad setting", func(p *corev1.Pod) bool { return p.Annotations[setting] != "" }, testbed.Behavior{Crash: linkerd.ProxyContainer})
	s.EditNamespace("shop", testbed.Annotation(setting, "nonsense"))
	s.Env = append(s.Env, "REMESH_DEEP=true", "REMESH_MAX_FAILURES=1")

	s.Expect(s.Run(), failed, append(with("deferred halted", names[1:]...), "web-00 failed crash")...)
	s.EditNamespace("shop", testbed.Annotation(setting, ""))
	s.Expect(s.Run(), converged, "web-00 restarted")
	s.ExpectPatched("web-00", "web-00")
}
