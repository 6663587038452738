package kubelet

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// firstBackOff doubles with each crash. It is far shorter than a real kubelet's ten seconds.
const firstBackOff = 250 * time.Millisecond

// report works out one pod's status at one moment.
type report struct {
	pod      *corev1.Pod
	behavior Behavior
	// at stamps what happens now: whole seconds, as the API stores them, and backdated by Since.
	at       metav1.Time
	restarts int32
	// waiting is why the containers still to come cannot start; empty if they can.
	waiting string
}

// status returns the pod's right status, and how soon that changes by itself.
func (t *tracked) status(behavior Behavior, host netip.Addr, now time.Time) (status corev1.PodStatus, again time.Duration) {
	r := report{pod: t.pod, behavior: behavior, at: metav1.NewTime(now.Add(-behavior.Since).Truncate(time.Second))}
	r.restarts, again = t.crashLoop(behavior, now)
	if left := t.scheduled.Add(behavior.StartDelay).Sub(now); left > 0 || behavior.Hold {
		r.waiting = "ContainerCreating"
		again = max(left, 0)
	}
	status = *t.pod.Status.DeepCopy()
	status.HostIP = host.String()
	status.HostIPs = []corev1.HostIP{{IP: host.String()}}
	status.PodIP = t.ip.String()
	status.PodIPs = []corev1.PodIP{{IP: t.ip.String()}}
	status.StartTime = new(r.earliest(status.StartTime))
	r.setContainers(&status)
	r.setPhase(&status)
	return status, again
}

func (t *tracked) crashLoop(behavior Behavior, now time.Time) (restarts int32, next time.Duration) {
	if behavior.Crash == "" {
		t.crashing = time.Time{}
		return 0, 0
	}
	if t.crashing.IsZero() {
		t.crashing = now
	}
	elapsed := now.Sub(t.crashing) + behavior.Since
	for restarts, next = 1, firstBackOff; next <= elapsed; next *= 2 {
		restarts++
	}
	return restarts, next - elapsed
}

func (r *report) setContainers(status *corev1.PodStatus) {
	status.InitContainerStatuses = nil
	status.ContainerStatuses = nil
	for _, container := range r.pod.Spec.InitContainers {
		next := r.container(container, r.pod.Status.InitContainerStatuses, !isSidecar(container))
		if next.State.Waiting != nil && r.waiting == "" {
			r.waiting = "PodInitializing"
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, next)
	}
	for _, container := range r.pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, r.container(container, r.pod.Status.ContainerStatuses, false))
	}
}

func (r *report) container(spec corev1.Container, before []corev1.ContainerStatus, runsOnce bool) corev1.ContainerStatus {
	var old corev1.ContainerStatus
	if i := slices.IndexFunc(before, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); i >= 0 {
		old = before[i]
	}
	next := corev1.ContainerStatus{
		Name: spec.Name, Image: spec.Image, Started: new(false),
		RestartCount: old.RestartCount, LastTerminationState: old.LastTerminationState,
	}
	switch {
	case old.State.Terminated != nil:
		return old
	case !hasRun(old) && r.waiting != "":
		next.State.Waiting = &corev1.ContainerStateWaiting{Reason: r.waiting}
	// "auto" is Istio's placeholder, and no registry has it.
	case !hasRun(old) && (r.behavior.PullFails == spec.Name || spec.Image == "auto"):
		next.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", spec.Image)}
	case r.behavior.Crash == spec.Name:
		r.crash(&next)
	case runsOnce || r.behavior.Complete:
		next.Ready = runsOnce
		next.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: r.at, FinishedAt: r.at}
	default:
		next.State.Running = &corev1.ContainerStateRunning{StartedAt: r.at}
		if old.State.Running != nil {
			next.State.Running.StartedAt = r.earliest(&old.State.Running.StartedAt)
		}
		next.Started = new(true)
		next.Ready = r.behavior.Unready != spec.Name && r.behavior.Unready != WholePod
	}
	return next
}

func (r *report) crash(status *corev1.ContainerStatus) {
	status.State.Waiting = &corev1.ContainerStateWaiting{
		Reason:  "CrashLoopBackOff",
		Message: fmt.Sprintf("back-off 10s restarting failed container=%s pod=%s_%s(%s)", status.Name, r.pod.Name, r.pod.Namespace, r.pod.UID),
	}
	if r.restarts > status.RestartCount {
		status.RestartCount = r.restarts
		now := metav1.Now().Rfc3339Copy()
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: now, FinishedAt: now}
	}
}

func (r *report) setPhase(status *corev1.PodStatus) {
	var unready []string
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	status.Phase = corev1.PodRunning
	if slices.ContainsFunc(status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return !hasRun(s) }) {
		status.Phase = corev1.PodPending
	}
	var uninitialized, containersFault fault
	if status.Phase == corev1.PodPending && r.waiting != "" && len(r.pod.Spec.InitContainers) > 0 {
		uninitialized = fault{"ContainersNotInitialized", "containers with incomplete status"}
	}
	if len(unready) > 0 {
		containersFault = fault{"ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)}
	}
	if !slices.ContainsFunc(status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Terminated == nil }) {
		status.Phase = corev1.PodSucceeded
		containersFault = fault{reason: "PodCompleted"}
	}
	readyFault := containersFault
	if readyFault.reason == "" {
		readyFault = r.closedGate()
	}
	r.set(status, corev1.PodScheduled, fault{})
	r.set(status, corev1.PodInitialized, uninitialized)
	r.set(status, corev1.ContainersReady, containersFault)
	r.set(status, corev1.PodReady, readyFault)
}

// fault is why a condition is false. The zero value makes it true.
type fault struct{ reason, message string }

func (r *report) closedGate() fault {
	for _, gate := range r.pod.Spec.ReadinessGates {
		switch value := kube.Condition(r.pod, gate.ConditionType).Status; value {
		case corev1.ConditionTrue:
		case "":
			return fault{"ReadinessGatesNotReady", fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType)}
		default:
			return fault{"ReadinessGatesNotReady", fmt.Sprintf("the status of pod readiness gate %q is not \"True\", but %s", gate.ConditionType, value)}
		}
	}
	return fault{}
}

func (r *report) set(status *corev1.PodStatus, kind corev1.PodConditionType, why fault) {
	next := corev1.PodCondition{Type: kind, Status: conditionStatus(why.reason == ""), Reason: why.reason, Message: why.message, LastTransitionTime: r.at}
	if old := kube.Condition(r.pod, kind); old.Status == next.Status {
		next.LastTransitionTime = r.earliest(&old.LastTransitionTime)
		next.ObservedGeneration = old.ObservedGeneration
	}
	setCondition(status, next)
}

// earliest keeps a timestamp, unless there is none or Since reaches further back.
func (r *report) earliest(old *metav1.Time) metav1.Time {
	if old.IsZero() || r.at.Before(old) {
		return r.at
	}
	return *old
}

func setCondition(status *corev1.PodStatus, next corev1.PodCondition) {
	if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == next.Type }); i >= 0 {
		status.Conditions[i] = next
		return
	}
	status.Conditions = append(status.Conditions, next)
}

func conditionStatus(ok bool) corev1.ConditionStatus {
	if ok {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func hasRun(status corev1.ContainerStatus) bool {
	return status.State.Running != nil || status.State.Terminated != nil || status.RestartCount > 0
}

func isSidecar(container corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}
