package kubelet

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Stage is a point in a pod's life.
type Stage string

// The stages, in their usual order.
const (
	Created  Stage = "created"
	Ready    Stage = "ready"
	Deleting Stage = "deleting"
	Gone     Stage = "gone"
)

// Event says that a pod reached a stage.
type Event struct {
	Stage    Stage
	Workload kube.Workload
	Pod      string
	UID      types.UID
	Time     time.Time
}

// Events are in the order in which the API server stored them.
type Events []Event

// Events returns everything that has happened to pods since ClearEvents.
func (k *Kubelet) Events(ctx context.Context) (Events, error) {
	err := k.catchUp(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.events), err
}

// ClearEvents forgets what has happened so far.
func (k *Kubelet) ClearEvents(ctx context.Context) error {
	err := k.catchUp(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.events = nil
	return err
}

// Of keeps the events of the workloads with those names.
func (e Events) Of(names ...string) Events {
	return e.where(func(event Event) bool { return slices.Contains(names, event.Workload.Name) })
}

// In keeps the events of those namespaces.
func (e Events) In(namespaces ...string) Events {
	return e.where(func(event Event) bool { return slices.Contains(namespaces, event.Workload.Namespace) })
}

// At keeps the events of one stage.
func (e Events) At(stage Stage) Events {
	return e.where(func(event Event) bool { return event.Stage == stage })
}

// Workloads lists the workloads concerned, in order of first appearance.
func (e Events) Workloads() []kube.Workload {
	var workloads []kube.Workload
	for _, event := range e {
		if !slices.Contains(workloads, event.Workload) {
			workloads = append(workloads, event.Workload)
		}
	}
	return workloads
}

// MostRolling returns the most workloads that were rolling at once. A workload rolls from its first
// event to its last, so the events should span no more than one restart of each.
func (e Events) MostRolling() int {
	last := map[kube.Workload]int{}
	for i, event := range e {
		last[event.Workload] = i
	}
	most := 0
	rolling := map[kube.Workload]bool{}
	for i, event := range e {
		rolling[event.Workload] = true
		most = max(most, len(rolling))
		if last[event.Workload] == i {
			delete(rolling, event.Workload)
		}
	}
	return most
}

func (e Events) where(keep func(Event) bool) Events {
	return slices.DeleteFunc(slices.Clone(e), func(event Event) bool { return !keep(event) })
}

func (k *Kubelet) record(old, pod *corev1.Pod, gone bool) {
	add := func(stage Stage) {
		k.events = append(k.events, Event{stage, kube.WorkloadOf(pod), pod.Name, pod.UID, time.Now()})
	}
	if old == nil {
		add(Created)
		old = &corev1.Pod{}
	}
	if kube.Ready(pod) && !kube.Ready(old) {
		add(Ready)
	}
	if old.DeletionTimestamp == nil && (pod.DeletionTimestamp != nil || gone) {
		add(Deleting)
	}
	if gone {
		add(Gone)
	}
}

// catchUp waits until the watch has brought everything that the API server holds now.
func (k *Kubelet) catchUp(ctx context.Context) error {
	return kube.Until(ctx, "the kubelet's watch", func(ctx context.Context) error {
		list, err := k.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		for i := range list.Items {
			pod := &list.Items[i]
			if t := k.pods[pod.UID]; t == nil || version(t.pod) < version(pod) {
				return fmt.Errorf("it is behind on pod %s", pod.Name)
			}
		}
		if len(k.pods) != len(list.Items) {
			return fmt.Errorf("it knows %d pods of %d", len(k.pods), len(list.Items))
		}
		return nil
	})
}

// version reads a resource version as the etcd revision that it is.
func version(pod *corev1.Pod) int64 {
	revision, _ := strconv.ParseInt(pod.ResourceVersion, 10, 64)
	return revision
}
