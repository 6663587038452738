package fleet

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

func (r *Reducer) workload(kind Kind, meta *metav1.ObjectMeta, selector *metav1.LabelSelector, t *corev1.PodTemplateSpec, minReady int32) *Workload {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Workload{
		Ref: Ref{Namespace: r.text(meta.Namespace), Kind: kind, Name: meta.Name}, UID: meta.UID, Generation: meta.Generation,
		Labels: r.set(meta.Labels), Annotations: r.relevant(meta.Annotations), Controller: r.owner(meta),
		Deleting: meta.DeletionTimestamp != nil, Selector: Selector(selector).String(),
		Template: r.template(&t.ObjectMeta, &t.Spec), MinReady: time.Duration(minReady) * time.Second,
	}
}

func scaled(value *intstr.IntOrString, fallback intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, fallback), total, roundUp)
	return n
}

// Deployment reduces a Deployment.
func (r *Reducer) Deployment(d *appsv1.Deployment) *Workload {
	w := r.workload(Deployment, &d.ObjectMeta, d.Spec.Selector, &d.Spec.Template, d.Spec.MinReadySeconds)
	w.Replicas = int(ptr.Deref(d.Spec.Replicas, 1))
	w.Paused = d.Spec.Paused
	rolling := ptr.Deref(d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
	quarter := intstr.FromString("25%")
	w.Strategy = Strategy{
		Surge: scaled(rolling.MaxSurge, quarter, w.Replicas, true), Unavailable: scaled(rolling.MaxUnavailable, quarter, w.Replicas, false),
	}
	if w.Strategy.Surge == 0 {
		// The controller does the same, when both round down to nothing.
		w.Strategy.Unavailable = max(w.Strategy.Unavailable, 1)
	}
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		w.Strategy = Strategy{Recreate: true, Unavailable: w.Replicas}
	}
	s := d.Status
	w.Status = Status{
		Observed: s.ObservedGeneration >= d.Generation, Total: int(s.Replicas), Updated: int(s.UpdatedReplicas), Available: int(s.AvailableReplicas),
	}
	for _, c := range s.Conditions {
		if c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded" {
			w.Status.Stalled = explain(c.Reason, c.Message)
			w.Status.StalledAt = c.LastUpdateTime.Time
		}
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			w.Status.CannotCreate = explain(c.Reason, c.Message)
		}
	}
	return w
}

// StatefulSet reduces a StatefulSet.
func (r *Reducer) StatefulSet(set *appsv1.StatefulSet) *Workload {
	w := r.workload(StatefulSet, &set.ObjectMeta, set.Spec.Selector, &set.Spec.Template, set.Spec.MinReadySeconds)
	w.Replicas = int(ptr.Deref(set.Spec.Replicas, 1))
	w.Strategy = Strategy{OnDelete: set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType, Unavailable: 1}
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		w.Strategy.Unavailable = max(1, scaled(rolling.MaxUnavailable, intstr.FromInt32(1), w.Replicas, false))
		w.Strategy.Partition = int(ptr.Deref(rolling.Partition, 0))
	}
	s := set.Status
	w.Status = Status{
		Observed: s.ObservedGeneration >= set.Generation, Total: int(s.Replicas), Updated: int(s.UpdatedReplicas), Available: int(s.AvailableReplicas),
	}
	return w
}

// DaemonSet reduces a DaemonSet.
func (r *Reducer) DaemonSet(set *appsv1.DaemonSet) *Workload {
	w := r.workload(DaemonSet, &set.ObjectMeta, set.Spec.Selector, &set.Spec.Template, set.Spec.MinReadySeconds)
	s := set.Status
	w.Replicas = int(s.DesiredNumberScheduled)
	w.Strategy = Strategy{OnDelete: set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType, Unavailable: 1}
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		w.Strategy.Surge = scaled(rolling.MaxSurge, intstr.FromInt32(0), w.Replicas, true)
		w.Strategy.Unavailable = scaled(rolling.MaxUnavailable, intstr.FromInt32(1), w.Replicas, true)
	}
	w.Status = Status{
		Observed: s.ObservedGeneration >= set.Generation, Total: int(s.CurrentNumberScheduled),
		Updated: int(s.UpdatedNumberScheduled), Available: int(s.NumberAvailable),
	}
	return w
}

// ReplicaSet reduces a ReplicaSet that is a workload in its own right.
func (r *Reducer) ReplicaSet(set *appsv1.ReplicaSet) *Workload {
	w := r.workload(ReplicaSet, &set.ObjectMeta, set.Spec.Selector, &set.Spec.Template, set.Spec.MinReadySeconds)
	w.Replicas = int(ptr.Deref(set.Spec.Replicas, 1))
	w.Strategy = Strategy{OnDelete: true, Unavailable: 1}
	s := set.Status
	w.Status = Status{
		Observed: s.ObservedGeneration >= set.Generation, Total: int(s.Replicas), Updated: int(s.Replicas), Available: int(s.AvailableReplicas),
	}
	for _, c := range s.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			w.Status.CannotCreate = explain(c.Reason, c.Message)
		}
	}
	return w
}
