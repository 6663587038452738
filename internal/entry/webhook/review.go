package webhook

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/samber/lo"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/decision/routes"
)

const gatesPath = "/spec/readinessGates"

var podResource = metav1.GroupVersionResource{Version: "v1", Resource: "pods"}

// pod is all that is read of a pod. The answer is a patch, so fields that remesh does not know are safe.
type pod struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec *struct {
		ReadinessGates []corev1.PodReadinessGate `json:"readinessGates"`
	} `json:"spec"`
}

// addition is the one operation of JSON Patch that the webhook uses.
type addition[V any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value V      `json:"value"`
}

// createsPod is false for everything else, since a pod's gates cannot change once it exists.
func createsPod(r *admissionv1.AdmissionRequest) bool {
	return r.Operation == admissionv1.Create && r.Resource == podResource && r.SubResource == ""
}

// gatePatch returns the JSON Patch that gives a new pod the gates that it lacks, or nil if it lacks none.
func gatePatch(r *admissionv1.AdmissionRequest, index *routes.Index) ([]byte, error) {
	var p pod
	if err := json.Unmarshal(r.Object.Raw, &p); err != nil {
		return nil, fmt.Errorf("decode the pod: %w", err)
	}
	if p.Spec == nil {
		return nil, nil
	}
	var lacking []corev1.PodReadinessGate
	// The request names the namespace; a controller's pod may not, yet.
	for _, condition := range index.Gates(r.Namespace, p.Metadata.Labels) {
		if gate := (corev1.PodReadinessGate{ConditionType: corev1.PodConditionType(condition)}); !slices.Contains(p.Spec.ReadinessGates, gate) {
			lacking = append(lacking, gate)
		}
	}
	switch {
	case len(lacking) == 0:
		return nil, nil
	case len(p.Spec.ReadinessGates) == 0:
		return additions(gatesPath, lacking)
	}
	return additions(gatesPath+"/-", lacking...)
}

func additions[V any](path string, values ...V) ([]byte, error) {
	return json.Marshal(lo.Map(values, func(value V, _ int) addition[V] { return addition[V]{Op: "add", Path: path, Value: value} }))
}
