package pass_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// interrupt ends a pass once n workloads are rolling, which leaves them to the next.
func (s *shop) interrupt(n int, flags ...string) {
	s.T.Helper()
	p := s.StartRun(flags...)
	s.awaitRolling(n)
	p.Signal(syscall.SIGTERM)
	p.Wait()
	s.ResetAudit()
}

func (s *shop) oldPods(name string) int {
	return len(slices.DeleteFunc(s.Pods("shop", name), func(p *corev1.Pod) bool { return testbed.ProxyTag(p) != oldProxy }))
}

func TestAdoptedEvictionsKeepToTheWindow(t *testing.T) {
	s := newShop(t)
	s.ReplicaSet("shop", "web", testbed.Replicas(3))
	s.upgrade()
	release := s.hold()
	s.interrupt(1)
	release()

	s.Expect(s.Run("--window", closedWindow()), incomplete, "web deferred window")
	if s.oldPods("web") != 2 {
		t.Fatalf("%d old pods are left, want 2", s.oldPods("web"))
	}
	s.Expect(s.Run(), converged, "web restarted")
}

func TestEvictionsGoOnOnceAFailedReplacementHasComeUp(t *testing.T) {
	s := newShop(t)
	s.ReplicaSet("shop", "web", testbed.Replicas(2))
	s.upgrade()
	s.SetRule("registry", testbed.In("shop"), testbed.Behavior{PullFails: testbed.AppContainer})
	s.Expect(s.Run(), failed, "web failed crash")

	s.ClearRule("registry")
	s.Settle()
	s.Expect(s.Run(), converged, "web restarted")
	s.expectProxies(newProxy, "web")
}

func TestAnOldPodThatNeverTerminatesIsAFailure(t *testing.T) {
	s := newShop(t, "web")
	s.upgrade()
	s.SetRule("linger", testbed.WithProxy(oldProxy), testbed.Behavior{HoldStop: true})

	stuck := func(log string) bool { return strings.Contains(log, " to terminate") }
	s.Expect(s.RunOutOfProgress(stuck), failed, "web failed timeout")
	s.ClearRule("linger")
	s.Settle()
	s.Expect(s.Run(), converged)
}

func TestAPodOfACustomResourceIsNeverFlown(t *testing.T) {
	s := newShop(t)
	s.Pod("shop", "broker-0", testbed.Edit(func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "PodSet", Name: "broker", UID: "1", Controller: new(true)}}
	}))
	s.upgrade()
	s.Expect(s.Run("--allow", "operator-owned"), incomplete, "broker blocked operator-owned")

	s.Must(s.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(t.Context(), linkerd.WebhookName, metav1.DeleteOptions{}))
	s.Expect(s.Run(), incomplete, "broker deferred mesh-not-ready")
}
