package argo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

const hashLabel = "rollouts-pod-template-hash"

func (c *Controller) reconcile(ctx context.Context, r *Rollout) error {
	status := Status{ObservedGeneration: generation(r), RestartedAt: r.Status.RestartedAt}
	if ref := r.Spec.WorkloadRef; ref != nil {
		holder, err := c.client.AppsV1().Deployments(r.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		r.Spec.Template = &holder.Spec.Template
		r.Spec.Selector = cmp.Or(r.Spec.Selector, holder.Spec.Selector)
		status.WorkloadObservedGeneration = generation(holder)
	}
	if r.Spec.Template == nil || r.Spec.Selector == nil {
		return errors.New("a Rollout needs a template and a selector")
	}
	r.Spec.Replicas = cmp.Or(r.Spec.Replicas, new(int32(1)))
	encoded, err := r.Spec.Template.Marshal()
	if err != nil {
		return err
	}
	status.CurrentPodHash = fmt.Sprintf("%.5x", sha256.Sum256(encoded))
	status.StableRS = cmp.Or(r.Status.StableRS, status.CurrentPodHash)
	sets, err := c.scale(ctx, r, status)
	if err != nil {
		return err
	}
	if restartDue(r) {
		done, err := c.restartNext(ctx, r, sets)
		if err != nil {
			return err
		}
		if done {
			status.RestartedAt = r.Spec.RestartAt
		}
	}
	status.sumUp(r, sets)
	if equality.Semantic.DeepEqual(status, r.Status) {
		return nil
	}
	return c.writeStatus(ctx, r, status)
}

// scale gives the stable ReplicaSet every replica and a newer one a canary, and returns them all.
func (c *Controller) scale(ctx context.Context, r *Rollout, status Status) ([]appsv1.ReplicaSet, error) {
	client := c.client.AppsV1().ReplicaSets(r.Namespace)
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: hashLabel})
	if err != nil {
		return nil, err
	}
	sets := slices.DeleteFunc(list.Items, func(set appsv1.ReplicaSet) bool { return !metav1.IsControlledBy(&set, r) })
	if !slices.ContainsFunc(sets, func(set appsv1.ReplicaSet) bool { return set.Labels[hashLabel] == status.CurrentPodHash }) {
		created, err := client.Create(ctx, replicaSet(r, status.CurrentPodHash), metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		sets = append(sets, *created)
	}
	wanted := map[string]int32{status.CurrentPodHash: 1}
	wanted[status.StableRS] = *r.Spec.Replicas
	for i := range sets {
		if set, want := &sets[i], wanted[sets[i].Labels[hashLabel]]; *set.Spec.Replicas != want {
			set.Spec.Replicas = &want
			if _, err := client.Update(ctx, set, metav1.UpdateOptions{}); err != nil {
				return nil, err
			}
		}
	}
	return sets, nil
}

func replicaSet(r *Rollout, hash string) *appsv1.ReplicaSet {
	template := r.Spec.Template.DeepCopy()
	selector := r.Spec.Selector.DeepCopy()
	metav1.SetMetaDataLabel(&template.ObjectMeta, hashLabel, hash)
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: r.Name + "-" + hash, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(r, Rollouts.GroupVersion().WithKind("Rollout"))},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(0)), Selector: metav1.AddLabelToSelector(selector, hashLabel, hash), Template: *template},
	}
}

func restartPending(r *Rollout) bool {
	return r.Spec.RestartAt != nil && !r.Spec.RestartAt.Equal(r.Status.RestartedAt)
}

func restartDue(r *Rollout) bool { return restartPending(r) && !r.Spec.RestartAt.After(time.Now()) }

// restartNext evicts one pod that is older than restartAt, if that leaves no more than one missing.
// A pod created in that very second is not older.
func (c *Controller) restartNext(ctx context.Context, r *Rollout, sets []appsv1.ReplicaSet) (done bool, err error) {
	list, err := c.client.CoreV1().Pods(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: hashLabel})
	if err != nil {
		return false, err
	}
	var missing int32
	for _, set := range sets {
		missing += *set.Spec.Replicas
	}
	var next *corev1.Pod
	for i := range list.Items {
		pod := &list.Items[i]
		if kube.WorkloadOf(pod).Name != r.Name || pod.DeletionTimestamp != nil {
			continue
		}
		if kube.Ready(pod) {
			missing--
		}
		if pod.CreationTimestamp.Before(r.Spec.RestartAt) {
			next = pod
		}
	}
	// Like Argo, it restarts nothing while a pod is missing or unready, not even that pod.
	if next == nil || missing > 0 {
		return next == nil && missing <= 0, nil
	}
	err = c.client.CoreV1().Pods(r.Namespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: next.Name}})
	if apierrors.IsTooManyRequests(err) {
		return false, nil
	}
	return false, err
}

func (s *Status) sumUp(r *Rollout, sets []appsv1.ReplicaSet) {
	var wanted int32
	for _, set := range sets {
		wanted += *set.Spec.Replicas
		s.Replicas += set.Status.Replicas
		s.ReadyReplicas += set.Status.ReadyReplicas
		s.AvailableReplicas += set.Status.AvailableReplicas
		if set.Labels[hashLabel] == s.CurrentPodHash {
			s.UpdatedReplicas = set.Status.Replicas
		}
	}
	switch {
	case r.Spec.Paused:
		s.Phase = Paused
		s.Message = "manually paused"
	case r.Spec.RestartAt != nil && !r.Spec.RestartAt.Equal(s.RestartedAt):
		s.Phase = Progressing
		s.Message = "rollout is restarting"
	case s.Replicas != wanted || s.AvailableReplicas != wanted || s.StableRS == s.CurrentPodHash && s.UpdatedReplicas != wanted:
		s.Phase = Progressing
		s.Message = "updated replicas are still becoming available"
	case s.StableRS != s.CurrentPodHash:
		s.Phase = Paused
		s.Message = "CanaryPauseStep"
		s.ControllerPause = true
	default:
		s.Phase = Healthy
	}
}
