package fleet

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// ArgoRollout is the part of an Argo Rollout that remesh reads.
type ArgoRollout struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Replicas        *int32                 `json:"replicas"`
		Selector        *metav1.LabelSelector  `json:"selector"`
		Template        corev1.PodTemplateSpec `json:"template"`
		MinReadySeconds int32                  `json:"minReadySeconds"`
		Paused          bool                   `json:"paused"`
		RestartAt       string                 `json:"restartAt"`
		WorkloadRef     struct {
			Name string `json:"name"`
		} `json:"workloadRef"`
		Strategy struct {
			Canary    *argoStrategy `json:"canary"`
			BlueGreen *argoStrategy `json:"blueGreen"`
		} `json:"strategy"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration string `json:"observedGeneration"`
		Phase              string `json:"phase"`
		Message            string `json:"message"`
		StableRS           string `json:"stableRS"`
		CurrentPodHash     string `json:"currentPodHash"`
		Replicas           int    `json:"replicas"`
		UpdatedReplicas    int    `json:"updatedReplicas"`
		AvailableReplicas  int    `json:"availableReplicas"`
	} `json:"status"`
}

type argoStrategy struct {
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
}

// Rollout reduces an Argo Rollout. Its stamp is spec.restartAt.
func (r *Reducer) Rollout(a *ArgoRollout) *Workload {
	w := r.workload(Rollout, &a.ObjectMeta, a.Spec.Selector, &a.Spec.Template, a.Spec.MinReadySeconds)
	w.Replicas = int(ptr.Deref(a.Spec.Replicas, 1))
	w.Paused = a.Spec.Paused
	w.Template.Stamp = a.Spec.RestartAt
	// Argo restarts by deleting pods, as many at once as the strategy lets be unavailable.
	w.Strategy.Unavailable = 1
	if s := a.Spec.Strategy.Canary; s != nil {
		w.Strategy.Unavailable = max(1, scaled(s.MaxUnavailable, intstr.FromString("25%"), w.Replicas, false))
	} else if s := a.Spec.Strategy.BlueGreen; s != nil {
		w.Strategy.Unavailable = max(1, scaled(s.MaxUnavailable, intstr.FromInt32(0), w.Replicas, false))
	}
	s := a.Status
	w.Status = Status{
		Observed: s.ObservedGeneration == strconv.FormatInt(a.Generation, 10), Total: s.Replicas, Updated: s.UpdatedReplicas, Available: s.AvailableReplicas,
	}
	if s.StableRS != s.CurrentPodHash {
		w.Status.Unfinished = "the Rollout is not fully promoted"
	} else if s.Phase != "Healthy" {
		w.Status.Unfinished = "the Rollout is " + explain(s.Phase, s.Message)
	}
	w.TemplateFrom = a.Spec.WorkloadRef.Name
	return w
}

// Borrow returns the Rollout with the template of the Deployment that it refers to.
func (w *Workload) Borrow(from *Workload) *Workload {
	joined := *w
	joined.Template = from.Template
	joined.Template.Stamp = w.Template.Stamp
	if joined.Selector == "" {
		joined.Selector = from.Selector
	}
	return &joined
}
