package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// WholePod, as Behavior.Unready, means every container.
const WholePod = "*"

// Behavior is how pods depart from starting and stopping at once.
type Behavior struct {
	// StartDelay and StopDelay are spent in ContainerCreating and Terminating.
	StartDelay, StopDelay time.Duration
	// Hold keeps a pod that has not started in ContainerCreating.
	Hold bool
	// HoldStop keeps a deleted pod Terminating.
	HoldStop bool
	// Crash names a container to put in CrashLoopBackOff. Its restart count rises, ever more slowly.
	Crash string
	// PullFails names a container to leave in ImagePullBackOff, unless it has already started.
	PullFails string
	// Unready names a container that runs but is not ready, or is WholePod.
	Unready string
	// Since backdates the pod's start and its conditions, as if it had been so for that long.
	Since time.Duration
	// Complete ends the pod with success.
	Complete bool
}

type rule struct {
	match    func(*corev1.Pod) bool
	behavior Behavior
}

// SetRule gives present and future pods that match a behavior, and returns once the present ones
// show it. Rules add up; where two set one field, the first by name wins. match must not call the
// kubelet or alter the pod.
func (k *Kubelet) SetRule(ctx context.Context, name string, match func(*corev1.Pod) bool, behavior Behavior) error {
	return k.changeRules(ctx, func() { k.rules[name] = rule{match, behavior} })
}

// ClearRule drops a rule, and returns once the pods have recovered from it.
func (k *Kubelet) ClearRule(ctx context.Context, name string) error {
	return k.changeRules(ctx, func() { delete(k.rules, name) })
}

func (k *Kubelet) changeRules(ctx context.Context, change func()) error {
	if err := k.catchUp(ctx); err != nil {
		return err
	}
	k.mu.Lock()
	change()
	pending := slices.Collect(maps.Keys(k.pods))
	k.mu.Unlock()
	for _, uid := range pending {
		k.queue.Add(uid)
	}
	return k.awaitSynced(ctx, pending)
}

func (k *Kubelet) awaitSynced(ctx context.Context, pending []types.UID) error {
	return kube.Until(ctx, "the kubelet", func(context.Context) error {
		pending = slices.DeleteFunc(pending, func(uid types.UID) bool {
			next, _ := k.nextStep(uid)
			return next.update == nil && next.remove == nil
		})
		if len(pending) > 0 {
			return fmt.Errorf("%d pods are not up to date", len(pending))
		}
		return nil
	})
}

func (k *Kubelet) behavior(pod *corev1.Pod) Behavior {
	var sum Behavior
	for _, name := range slices.Sorted(maps.Keys(k.rules)) {
		if !k.rules[name].match(pod) {
			continue
		}
		b := k.rules[name].behavior
		sum = Behavior{
			StartDelay: cmp.Or(sum.StartDelay, b.StartDelay), StopDelay: cmp.Or(sum.StopDelay, b.StopDelay),
			Hold: sum.Hold || b.Hold, HoldStop: sum.HoldStop || b.HoldStop, Complete: sum.Complete || b.Complete,
			Crash: cmp.Or(sum.Crash, b.Crash), PullFails: cmp.Or(sum.PullFails, b.PullFails),
			Unready: cmp.Or(sum.Unready, b.Unready), Since: cmp.Or(sum.Since, b.Since),
		}
	}
	return sum
}

// SetGate sets the condition behind a readiness gate, as the gate's controller would, and returns
// once the pod's readiness reflects it.
func (k *Kubelet) SetGate(ctx context.Context, pod *corev1.Pod, gate corev1.PodConditionType, open bool) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		setCondition(&live.Status, corev1.PodCondition{Type: gate, Status: conditionStatus(open), LastTransitionTime: metav1.Now()})
		_, err = pods.UpdateStatus(ctx, live, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return fmt.Errorf("set gate %s: %w", gate, err)
	}
	if err := k.catchUp(ctx); err != nil {
		return err
	}
	return k.awaitSynced(ctx, []types.UID{pod.UID})
}
