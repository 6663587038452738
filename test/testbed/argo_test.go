package testbed_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/argo"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
)

func TestRolloutsRestartAndPromote(t *testing.T) {
	crd := filepath.Join(recorded.Dir(t), "crds", "argo-rollouts", "rollout-crd.yaml")
	bed := newBed(t)
	rollouts := bed.Argo(crd)
	bed.Namespace("shop")
	rollouts.Rollout("shop", "inline", testbed.Replicas(3))
	rollouts.RolloutByReference("shop", "referring", testbed.Replicas(3))
	bed.NextSecond()
	for _, name := range []string{"inline", "referring"} {
		bed.ClearPodEvents()
		patch := fmt.Appendf(nil, `{"spec":{"restartAt":%q}}`, time.Now().UTC().Format(time.RFC3339))
		_, err := bed.Dynamic.Resource(argo.Rollouts).Namespace("shop").Patch(t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
		bed.Must(err)
		rollouts.Await("shop", name, argo.Healthy)
		bed.Settle("shop")
		restarted := rollouts.Get("shop", name)
		want(t, "restartedAt is restartAt", restarted.Status.RestartedAt.Equal(restarted.Spec.RestartAt), true)
		events := bed.PodEvents().Of(name)
		want(t, "pods replaced", len(events.At(kubelet.Gone)), 3)
		want(t, "most pods missing at once", mostMissing(events), 1)

		rollouts.BeginPromotion("shop", name)
		status := rollouts.Get("shop", name).Status
		want(t, "mid-promotion", status.StableRS != status.CurrentPodHash && status.UpdatedReplicas == 1, true)
		rollouts.Promote("shop", name)
		status = rollouts.Get("shop", name).Status
		want(t, "promoted", status.StableRS == status.CurrentPodHash && status.UpdatedReplicas == 3, true)
		bed.Settle("shop")
	}
}

func mostMissing(events kubelet.Events) (most int) {
	missing := 0
	for _, event := range events {
		missing += map[kubelet.Stage]int{kubelet.Deleting: 1, kubelet.Ready: -1}[event.Stage]
		most = max(most, missing)
	}
	return most
}
