package pass_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

func (s *shop) lease() *coordinationv1.Lease {
	s.T.Helper()
	lease, err := s.Client.CoordinationV1().Leases(rig.Namespace).Get(s.T.Context(), "remesh", metav1.GetOptions{})
	s.Must(err)
	return lease
}

func (s *shop) stealLease() {
	s.T.Helper()
	patch := fmt.Sprintf(`{"spec":{"holderIdentity":"thief","leaseDurationSeconds":600,"renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
	_, err := s.Client.CoordinationV1().Leases(rig.Namespace).Patch(s.T.Context(), "remesh", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	s.Must(err)
}

func TestAfterKill9TwoPassesAtOnceRestartNothingTwice(t *testing.T) {
	names := numbered("web", 9)
	s := newShop(t, names...)
	s.upgrade()
	s.Env = append(s.Env, "REMESH_CONCURRENCY=3")
	release := s.hold(names[1:4]...)

	killed := s.StartRun()
	s.awaitRolling(4)
	killed.Signal(os.Kill)
	killed.Wait()
	first := s.StartRun()
	second := s.StartRun()
	s.Eventually("a pass to adopt the rollouts", func() bool {
		return strings.Count(first.Stderr()+second.Stderr(), "restart adopted") == 3
	})
	s.Same("workloads with new pods", s.rolled(), names[:4]...)
	release()

	one := first.Wait()
	other := second.Wait()
	if one.Counts.Restarted == 0 {
		one, other = other, one
	}
	s.Expect(one, converged, with("restarted", names[1:]...)...)
	s.Expect(other, converged)
	s.ExpectPatched(names...)
	if most := s.PodEvents().In("shop").MostRolling(); most != 3 {
		t.Errorf("%d workloads rolled at once, with a cap of 3", most)
	}
}

func TestAPassThatMustEndReportsAndFreesTheLease(t *testing.T) {
	names := numbered("web", 3)
	s := newShop(t, names...)
	s.upgrade()
	release := s.hold()

	p := s.StartRun()
	s.awaitRolling(1)
	p.Signal(syscall.SIGTERM)
	s.Expect(p.Wait(), incomplete, with("deferred stopped", names...)...)
	if holder := s.lease().Spec.HolderIdentity; holder != nil && *holder != "" {
		t.Errorf("the Lease is still held by %s", *holder)
	}
	s.Expect(s.Plan(), incomplete, append(with("planned", names[1:]...), "web-00 deferred rollout-in-progress")...)
	s.Expect(s.runOutOfTimeWhileFollowing(), incomplete, with("deferred time-budget", names...)...)
	s.ExpectPatched("web-00")

	release()
	s.Expect(s.Run(), converged, with("restarted", names...)...)
	s.ExpectPatched(names[1:]...)
}

// runOutOfTimeWhileFollowing returns a pass whose time ran out after it had adopted a restart. A machine
// too slow to get that far is given more.
func (s *shop) runOutOfTimeWhileFollowing() rig.Result {
	s.T.Helper()
	for limit := 2 * time.Second; limit < kube.Patience; limit *= 2 {
		began := time.Now()
		run := s.Run("--pass-timeout", limit.String())
		if time.Since(began) < limit {
			s.T.Fatalf("the pass ended before its %s were over: %s", limit, run.Message)
		}
		if strings.Contains(run.Stderr, "restart adopted") {
			return run
		}
	}
	s.T.Fatal("no pass adopted the restart")
	return rig.Result{}
}

func TestLosingTheLeaseStopsAllWritesAndOthersWaitTheirTurn(t *testing.T) {
	names := numbered("web", 3)
	s := newShop(t, names...)
	s.upgrade()
	s.hold()

	p := s.StartRun()
	s.awaitRolling(1)
	s.ResetAudit()
	s.stealLease()
	run := p.Wait()
	s.Expect(run, failed, with("deferred stopped", names...)...)
	s.Contains(run.Message, "lock was lost")
	if writes := slices.DeleteFunc(s.Writes(), func(e testbed.AuditEntry) bool { return e.Resource == "leases" }); len(writes) > 0 || *s.lease().Spec.HolderIdentity != "thief" {
		t.Errorf("after the theft the pass wrote %v, and the Lease is %s's", writes, *s.lease().Spec.HolderIdentity)
	}

	timer := s.Run("--ready-timeout", "100ms")
	s.Expect(timer, incomplete)
	s.Contains(timer.Message, "thief")
	s.Expect(s.StartEvent(event("1", "mesh-upgraded", "{}"), "--ready-timeout", "100ms").Wait(), failed)
	s.ExpectPatched()
}
