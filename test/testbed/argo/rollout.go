// Package argo simulates the Argo Rollouts controller, as far as restarts are concerned. It follows
// no strategy: any change of template starts one canary pod, and then waits for Promote.
package argo

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Rollouts is the resource that the controller serves.
var Rollouts = schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"}

// Phase sums up a Rollout's status.
type Phase string

// The phases that are simulated.
const (
	Healthy     Phase = "Healthy"
	Progressing Phase = "Progressing"
	Paused      Phase = "Paused"
)

// Rollout is the part of the resource that matters here.
type Rollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

// Spec has a template of its own or a reference to a Deployment's.
type Spec struct {
	Replicas    *int32                  `json:"replicas,omitempty"`
	Selector    *metav1.LabelSelector   `json:"selector,omitempty"`
	Template    *corev1.PodTemplateSpec `json:"template,omitempty"`
	WorkloadRef *WorkloadRef            `json:"workloadRef,omitempty"`
	RestartAt   *metav1.Time            `json:"restartAt,omitempty"`
	Paused      bool                    `json:"paused,omitempty"`
	Strategy    struct {
		Canary struct{} `json:"canary"`
	} `json:"strategy"`
}

// WorkloadRef names a Deployment.
type WorkloadRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// Status is what the controller reports. Its generations are strings, as in Argo.
type Status struct {
	Phase                      Phase        `json:"phase,omitempty"`
	Message                    string       `json:"message,omitempty"`
	ObservedGeneration         string       `json:"observedGeneration,omitempty"`
	WorkloadObservedGeneration string       `json:"workloadObservedGeneration,omitempty"`
	StableRS                   string       `json:"stableRS,omitempty"`
	CurrentPodHash             string       `json:"currentPodHash,omitempty"`
	ControllerPause            bool         `json:"controllerPause,omitempty"`
	Replicas                   int32        `json:"replicas,omitempty"`
	UpdatedReplicas            int32        `json:"updatedReplicas,omitempty"`
	ReadyReplicas              int32        `json:"readyReplicas,omitempty"`
	AvailableReplicas          int32        `json:"availableReplicas,omitempty"`
	RestartedAt                *metav1.Time `json:"restartedAt,omitempty"`
}

// Create makes a Rollout with a Deployment's metadata, replicas and template, and waits until it is
// Healthy. With byReference the template stays in that Deployment, created with no replicas.
func (c *Controller) Create(ctx context.Context, like *appsv1.Deployment, byReference bool) error {
	rollout := Rollout{
		TypeMeta:   metav1.TypeMeta{APIVersion: Rollouts.GroupVersion().String(), Kind: "Rollout"},
		ObjectMeta: like.ObjectMeta,
		Spec:       Spec{Replicas: like.Spec.Replicas, Selector: like.Spec.Selector, Template: &like.Spec.Template},
	}
	if byReference {
		rollout.Spec.Template = nil
		rollout.Spec.WorkloadRef = &WorkloadRef{"apps/v1", "Deployment", like.Name}
		holder := like.DeepCopy()
		holder.Spec.Replicas = new(int32(0))
		if err := kube.Put(ctx, c.client.AppsV1().Deployments(like.Namespace), holder); err != nil {
			return err
		}
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&rollout)
	if err == nil {
		_, err = c.rollouts.Namespace(like.Namespace).Create(ctx, &unstructured.Unstructured{Object: object}, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("create Rollout %s: %w", like.Name, err)
	}
	return c.Await(ctx, like.Namespace, like.Name, Healthy)
}

// Get reads a Rollout.
func (c *Controller) Get(ctx context.Context, namespace, name string) (*Rollout, error) {
	object, err := c.rollouts.Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return decode(object)
}

// Await waits until a Rollout's latest spec has led to a phase.
func (c *Controller) Await(ctx context.Context, namespace, name string, phase Phase) error {
	return kube.Until(ctx, fmt.Sprintf("Rollout %s to be %s", name, phase), func(ctx context.Context) error {
		r, err := c.Get(ctx, namespace, name)
		if err == nil && (r.Status.Phase != phase || r.Status.ObservedGeneration != generation(r)) {
			return fmt.Errorf("its status is %+v", r.Status)
		}
		return err
	})
}

// BeginPromotion changes a Rollout's template, and returns with it paused beside one canary pod.
func (c *Controller) BeginPromotion(ctx context.Context, namespace, name string) error {
	r, err := c.Get(ctx, namespace, name)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"testbed.remesh.dev/follows":%q}}}}}`, r.Status.CurrentPodHash)
	if ref := r.Spec.WorkloadRef; ref != nil {
		_, err = c.client.AppsV1().Deployments(namespace).Patch(ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	} else {
		_, err = c.rollouts.Namespace(namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		return err
	}
	return c.Await(ctx, namespace, name, Paused)
}

// Promote finishes a promotion, and returns once the Rollout is Healthy.
func (c *Controller) Promote(ctx context.Context, namespace, name string) error {
	r, err := c.Get(ctx, namespace, name)
	if err != nil {
		return err
	}
	r.Status.StableRS = r.Status.CurrentPodHash
	if err := c.writeStatus(ctx, r, r.Status); err != nil {
		return err
	}
	return c.Await(ctx, namespace, name, Healthy)
}

// writeStatus fails if the Rollout has changed since it was read.
func (c *Controller) writeStatus(ctx context.Context, r *Rollout, status Status) error {
	text, err := json.Marshal(status)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/status","value":%s}]`,
		r.ResourceVersion, text)
	_, err = c.rollouts.Namespace(r.Namespace).Patch(ctx, r.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func decode(object *unstructured.Unstructured) (*Rollout, error) {
	r := &Rollout{}
	return r, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, r)
}

func generation(object metav1.Object) string { return strconv.FormatInt(object.GetGeneration(), 10) }
