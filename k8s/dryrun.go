package k8s

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// DryRun shows the pod that the workload's controller would get now. Nothing is stored.
func (c *Client) DryRun(ctx context.Context, r *fleet.Reducer, w *fleet.Workload, mesh fleet.Mesh) (*fleet.Pod, error) {
	current, err := kinds[w.Kind].get(ctx, c, w.Ref, r)
	if err != nil {
		return nil, err
	}
	if current == nil {
		return nil, fmt.Errorf("%w: %s is gone", contract.ErrChanged, w.Ref)
	}
	lender, err := c.lender(ctx, current.Workload, r)
	if err != nil {
		return nil, err
	}
	if lender != nil {
		current = lender.lend(current)
	}
	current.Pods = w.Pods
	return c.dryRun(ctx, r, current, mesh)
}

// DryRun is Client.DryRun for the workload as the follower last returned it.
func (f *Follower) DryRun(ctx context.Context, mesh fleet.Mesh) (*fleet.Pod, error) {
	return f.client.dryRun(ctx, f.reducer, f.seen, mesh)
}

func (c *Client) dryRun(ctx context.Context, r *fleet.Reducer, w *controller, mesh fleet.Mesh) (*fleet.Pod, error) {
	var answer *corev1.Pod
	err := retry(ctx, func(ctx context.Context) (err error) {
		answer, err = send[corev1.Pod](ctx, c.request(http.MethodPost, pods.in(w.Namespace)).Param("dryRun", metav1.DryRunAll), dryRunPod(w, mesh))
		return err
	})
	if err != nil {
		return nil, c.refusal(ctx, "dry-run a pod of "+w.Describe(), err)
	}
	return r.Pod(answer), nil
}

// dryRunPod builds the pod from the template: a live pod would keep its proxy whatever the injector thinks.
func dryRunPod(w *controller, mesh fleet.Mesh) *corev1.Pod {
	template := w.template.DeepCopy()
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Labels: map[string]string{}, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
	maps.Copy(pod.Labels, template.Labels)
	for _, claim := range w.claims {
		pod.Spec.Volumes = append(slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim }), corev1.Volume{
			Name:         claim,
			VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim + "-" + w.Name + "-0"}},
		})
	}
	if mesh != fleet.Istio || len(w.Pods) == 0 {
		// Linkerd's injector writes an Event for any pod that has an owner or no name.
		pod.Name = "remesh-dry-run-" + rand.String(10)
		return pod
	}
	// Istio's derives the proxy's settings from the owner, the name's prefix and the template's hash.
	sibling := slices.MaxFunc(w.Pods, func(a, b *fleet.Pod) int { return a.Created.Compare(b.Created) })
	owner := sibling.Owner
	pod.GenerateName = owner.Name + "-"
	pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: owner.APIVersion, Kind: string(owner.Kind), Name: owner.Name, UID: owner.UID, Controller: new(true),
	}}
	for _, key := range []string{"pod-template-hash", "rollouts-pod-template-hash"} {
		if hash, set := sibling.Labels[key]; set {
			pod.Labels[key] = hash
		}
	}
	return pod
}
