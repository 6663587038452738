package pass_test

import (
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
)

func TestEvictionTakesOnePodAtATimeAndTouchesNoTemplate(t *testing.T) {
	s := newShop(t)
	s.Deployment("shop", "chosen", testbed.Replicas(3), testbed.Annotation("remesh.dev/method", "evict"))
	s.Deployment("shop", "operated", s.operated(), testbed.Replicas(2))
	s.ReplicaSet("shop", "bare", testbed.Replicas(2))
	s.StatefulSet("shop", "manual", onDelete)
	s.upgrade()
	names := []string{"chosen", "operated", "bare", "manual"}

	s.Expect(s.Run("--allow", "on-delete,operator-owned"), converged, with("restarted", names...)...)
	s.expectProxies(newProxy, names...)
	if evictions := s.Writes("pods"); len(evictions) != 9 {
		t.Errorf("%d evictions for 9 pods: %v", len(evictions), evictions)
	}
	for _, name := range names {
		down := 0
		for _, event := range s.PodEvents().Of(name) {
			down += map[kubelet.Stage]int{kubelet.Deleting: 1, kubelet.Ready: -1}[event.Stage]
			if down > 1 {
				t.Errorf("%s had %d pods down at once", name, down)
			}
		}
		if stamp := s.Pods("shop", name)[0].Annotations["kubectl.kubernetes.io/restartedAt"]; stamp != "" {
			t.Errorf("the template of %s was stamped", name)
		}
	}
}

func TestEvictionWaitsOutA429AndStopsAtAPause(t *testing.T) {
	s := newShop(t)
	s.Deployment("shop", "web", testbed.Replicas(3))
	s.upgrade()
	release := s.hold()
	old := func() int {
		return len(slices.DeleteFunc(s.Pods("shop", "web"), func(p *corev1.Pod) bool { return testbed.ProxyTag(p) != oldProxy }))
	}

	p := s.StartRun("--method", "evict")
	s.awaitRolling(1)
	s.budget("none", 0, "web")
	release()
	s.Eventually("a refused eviction", func() bool {
		return slices.ContainsFunc(s.Audit(), func(e testbed.AuditEntry) bool { return e.Subresource == "eviction" && e.Code == 429 })
	})
	if old() != 2 {
		t.Fatalf("%d old pods are left while the budget refuses, want 2", old())
	}
	release = s.hold()
	s.Must(s.Client.PolicyV1().PodDisruptionBudgets("shop").Delete(t.Context(), "none", metav1.DeleteOptions{}))
	s.Eventually("the second eviction", func() bool { return old() == 1 })
	s.Remesh("pause")
	release()
	s.Expect(p.Wait(), incomplete, "web deferred stopped")
	if old() != 1 {
		t.Fatalf("%d old pods are left after the pause, want 1", old())
	}

	s.Remesh("resume")
	s.ResetAudit()
	s.Expect(s.Run("--method", "evict"), converged, "web restarted")
	if evictions := s.Writes("pods"); len(evictions) != 1 {
		t.Errorf("evictions: %v, want that of the one stale pod", evictions)
	}
}

func TestArgoRolloutsRestartOnlyWhenFullyPromoted(t *testing.T) {
	crd := filepath.Join(recorded.Dir(t), "crds", "argo-rollouts", "rollout-crd.yaml")
	s := newShop(t)
	argo := s.Argo(crd)
	argo.Rollout("shop", "own", testbed.Replicas(2))
	argo.RolloutByReference("shop", "borrowed", testbed.Replicas(2))
	argo.Rollout("shop", "promoting", testbed.Replicas(2))
	s.upgrade()
	argo.BeginPromotion("shop", "promoting")

	run := s.Run("--urgent", "proxy-outdated")
	s.Expect(run, incomplete, "own restarted", "borrowed restarted", "promoting deferred rollout-in-progress")
	s.Same("patches", s.Patches(), "shop/rollouts/own", "shop/rollouts/borrowed")
	s.expectProxies(newProxy, "own", "borrowed")
	if own := argo.Get("shop", "own"); own.Spec.RestartAt == nil || len(own.Spec.Template.Annotations) > 0 || run.Workload("own").Kind != "Rollout" {
		t.Errorf("the Rollout's spec is %+v", own.Spec)
	}
}
