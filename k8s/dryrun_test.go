package k8s

import (
	"errors"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/test/recorded"
)

func TestRecordedRefusalsOfADryRunAreToldApart(t *testing.T) {
	const folder = "mesh-data/istio/dry-run/"
	answers := map[string]metav1.Status{
		"statefulset-missing-volume": recorded.Load[struct{ Response metav1.Status }](t, folder+"statefulset-missing-volume.json").Response,
	}
	for name, want := range map[string]error{
		"error-injector-down": contract.ErrWebhook, "error-quota": contract.ErrQuota, "error-pod-security": contract.ErrRejected,
		"error-invalid-annotation": contract.ErrRejected, "statefulset-missing-volume": contract.ErrRejected,
	} {
		answer, loaded := answers[name]
		if !loaded {
			answer = recorded.Load[metav1.Status](t, folder+name+".json")
		}
		if got := (&Client{config: &rest.Config{}}).refusal(t.Context(), "dry-run", &apierrors.StatusError{ErrStatus: answer}); !errors.Is(got, want) {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestADryRunForIstioAsksAsTheRecordedOnesDid(t *testing.T) {
	for _, name := range []string{"unchanged", "statefulset"} {
		record := recorded.Load[struct{ Pod, Request corev1.Pod }](t, "mesh-data/istio/dry-run/"+name+".json")
		want := record.Request
		template := &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(want.Labels)}, Spec: want.Spec}
		delete(template.Labels, "pod-template-hash")
		w := &controller{Workload: &fleet.Workload{Pods: []*fleet.Pod{fleet.NewReducer(false).Pod(&record.Pod)}}, template: template}

		got := dryRunPod(w, fleet.Istio)
		if got.Name != "" || got.GenerateName != want.GenerateName || !maps.Equal(got.Labels, want.Labels) || got.OwnerReferences[0].UID != want.OwnerReferences[0].UID {
			t.Errorf("%s: metadata %+v, want %+v", name, got.ObjectMeta, want.ObjectMeta)
		}
		got = dryRunPod(w, fleet.Linkerd)
		if got.Name == "" || got.GenerateName != "" || len(got.OwnerReferences) > 0 {
			t.Errorf("%s: Linkerd's injector would write an Event for %+v", name, got.ObjectMeta)
		}
	}
}
