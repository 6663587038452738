package kube

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Settle waits until every workload in the namespaces (by default all) is rolled out, and every
// pod is ready or finished, with none terminating. A rollout that is held on purpose, by a pause,
// a partition or OnDelete, counts as rolled out.
func Settle(ctx context.Context, client kubernetes.Interface, namespaces ...string) error {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if err := SettleSelected(ctx, client, namespace, ""); err != nil {
			return err
		}
	}
	return nil
}

// SettleSelected is Settle for the workloads and pods that match a label selector.
func SettleSelected(ctx context.Context, client kubernetes.Interface, namespace, selector string) error {
	s := scope{client, namespace, metav1.ListOptions{LabelSelector: selector}}
	return Until(ctx, "workloads to settle", func(ctx context.Context) error {
		// Pods come last: a controller reports success while its old pods are still terminating.
		for _, check := range []func(context.Context) error{s.deployments, s.statefulSets, s.daemonSets, s.replicaSets, s.jobs, s.pods} {
			if err := check(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

type scope struct {
	client    kubernetes.Interface
	namespace string
	options   metav1.ListOptions
}

func (s scope) deployments(ctx context.Context) error {
	list, err := s.client.AppsV1().Deployments(s.namespace).List(ctx, s.options)
	if err != nil {
		return err
	}
	for _, d := range list.Items {
		want := *d.Spec.Replicas
		status := d.Status
		updated := d.Spec.Paused || status.UpdatedReplicas == want && status.Replicas == want
		if status.ObservedGeneration < d.Generation || !updated || !d.Spec.Paused && status.AvailableReplicas < want {
			return unsettled("Deployment", &d, want, status.UpdatedReplicas, status.AvailableReplicas)
		}
	}
	return nil
}

func (s scope) statefulSets(ctx context.Context) error {
	list, err := s.client.AppsV1().StatefulSets(s.namespace).List(ctx, s.options)
	if err != nil {
		return err
	}
	for _, set := range list.Items {
		want := *set.Spec.Replicas
		status := set.Status
		strategy := set.Spec.UpdateStrategy
		toUpdate := want
		if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			toUpdate = 0
		} else if strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil {
			toUpdate -= *strategy.RollingUpdate.Partition
		}
		if status.ObservedGeneration < set.Generation || status.UpdatedReplicas < toUpdate ||
			status.Replicas != want || status.AvailableReplicas != want {
			return unsettled("StatefulSet", &set, want, status.UpdatedReplicas, status.AvailableReplicas)
		}
	}
	return nil
}

func (s scope) daemonSets(ctx context.Context) error {
	list, err := s.client.AppsV1().DaemonSets(s.namespace).List(ctx, s.options)
	if err != nil {
		return err
	}
	for _, set := range list.Items {
		want := set.Status.DesiredNumberScheduled
		status := set.Status
		updated := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType || status.UpdatedNumberScheduled == want
		if status.ObservedGeneration < set.Generation || !updated || status.NumberAvailable != want {
			return unsettled("DaemonSet", &set, want, status.UpdatedNumberScheduled, status.NumberAvailable)
		}
	}
	return nil
}

func (s scope) replicaSets(ctx context.Context) error {
	list, err := s.client.AppsV1().ReplicaSets(s.namespace).List(ctx, s.options)
	if err != nil {
		return err
	}
	for _, set := range list.Items {
		want := *set.Spec.Replicas
		status := set.Status
		if status.ObservedGeneration < set.Generation || status.Replicas != want || status.AvailableReplicas != want {
			return unsettled("ReplicaSet", &set, want, status.Replicas, status.AvailableReplicas)
		}
	}
	return nil
}

func (s scope) jobs(ctx context.Context) error {
	list, err := s.client.BatchV1().Jobs(s.namespace).List(ctx, s.options)
	if err != nil {
		return err
	}
	for _, job := range list.Items {
		if job.Status.Active == 0 && len(job.Status.Conditions) == 0 {
			return fmt.Errorf("job %s/%s has neither started nor ended", job.Namespace, job.Name)
		}
	}
	return nil
}

func (s scope) pods(ctx context.Context) error {
	list, err := s.client.CoreV1().Pods(s.namespace).List(ctx, s.options)
	if err != nil {
		return err
	}
	for _, pod := range list.Items {
		if pod.DeletionTimestamp != nil {
			return fmt.Errorf("pod %s/%s is terminating", pod.Namespace, pod.Name)
		}
		if !Ready(&pod) && !Finished(&pod) {
			return fmt.Errorf("pod %s/%s is %s and not ready", pod.Namespace, pod.Name, pod.Status.Phase)
		}
	}
	return nil
}

func unsettled(kind string, object metav1.Object, want, updated, available int32) error {
	return fmt.Errorf("%s %s/%s wants %d pods and has %d updated, %d available",
		kind, object.GetNamespace(), object.GetName(), want, updated, available)
}
