package fleet

import (
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Pod is a pod that has not finished.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	// Version is the resourceVersion, or zero if that is not a number.
	Version uint64
	Owner   *Owner
	Labels  map[string]string
	// Stamp is the restart stamp of the template that the pod came from.
	Stamp       string
	Created     time.Time
	Terminating bool
	IP, Node    string
	Gates       []string
	Ready       bool
	// Since is when Ready last changed.
	Since time.Time
	// Trouble is set on a pod that is not Ready.
	Trouble *Trouble

	// Proxy is nil for a pod without a sidecar.
	Proxy        *Proxy
	ProxyStarted time.Time
	// Intent stands in for the template of a pod whose owner is not a kind that remesh lists.
	Intent *Workload
}

// Trouble is why a pod is not Ready, in the cluster's own words.
type Trouble struct {
	Message string
	// Fatal is a state that waiting does not mend.
	Fatal                       bool
	ProxyUnready, ProxyCrashing bool
}

// Pod reduces a pod, and returns nil for one that has finished or was evicted.
func (r *Reducer) Pod(p *corev1.Pod) *Pod {
	if p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	pod := &Pod{
		Namespace: r.text(p.Namespace), Name: p.Name, UID: p.UID, Owner: r.owner(p), Labels: r.set(p.Labels),
		Stamp: r.text(p.Annotations[StampAnnotation]), Created: p.CreationTimestamp.Time, Since: p.CreationTimestamp.Time,
		Terminating: p.DeletionTimestamp != nil, IP: p.Status.PodIP, Node: r.text(p.Spec.NodeName), Proxy: r.proxy(p),
	}
	pod.Version, _ = strconv.ParseUint(p.ResourceVersion, 10, 64)
	for _, gate := range p.Spec.ReadinessGates {
		pod.Gates = append(pod.Gates, r.text(string(gate.ConditionType)))
	}
	if ready := condition(p, corev1.PodReady); ready != nil {
		pod.Ready = ready.Status == corev1.ConditionTrue
		if !ready.LastTransitionTime.IsZero() {
			pod.Since = ready.LastTransitionTime.Time
		}
	}
	if !pod.Ready {
		pod.Trouble = trouble(p)
	}
	if status := proxyStatus(p, pod.Proxy); status != nil {
		pod.noteProxy(p, status)
	} else if pod.Proxy != nil && pod.Ready {
		// Some virtual kubelets report no status for a sidecar.
		pod.ProxyStarted = pod.Created
	}
	if pod.Owner == nil || !pod.Owner.listed() {
		pod.Intent = r.standIn(p, pod)
	}
	return pod
}

func (pod *Pod) noteProxy(p *corev1.Pod, status *corev1.ContainerStatus) {
	if running := status.State.Running; running != nil {
		pod.ProxyStarted = running.StartedAt.Time
		if pod.ProxyStarted.IsZero() {
			pod.ProxyStarted = p.CreationTimestamp.Time
		}
	}
	if pod.Trouble != nil {
		waiting := status.State.Waiting
		pod.Trouble.ProxyCrashing = waiting != nil && waiting.Reason == "CrashLoopBackOff"
		// A proxy that still waits for the application's init containers is not at fault.
		pod.Trouble.ProxyUnready = !status.Ready && (waiting == nil || waiting.Reason != "PodInitializing")
	}
}

func proxyStatus(p *corev1.Pod, proxy *Proxy) *corev1.ContainerStatus {
	if proxy == nil {
		return nil
	}
	for _, statuses := range [][]corev1.ContainerStatus{p.Status.InitContainerStatuses, p.Status.ContainerStatuses} {
		for i := range statuses {
			if statuses[i].Name == ProxyName(proxy.Mesh) {
				return &statuses[i]
			}
		}
	}
	return nil
}

func condition(p *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range p.Status.Conditions {
		if p.Status.Conditions[i].Type == kind {
			return &p.Status.Conditions[i]
		}
	}
	return nil
}

var fatalReasons = map[string]bool{
	"CrashLoopBackOff": true, "ImagePullBackOff": true, "ErrImagePull": true, "ErrImageNeverPull": true, "InvalidImageName": true,
}

func trouble(p *corev1.Pod) *Trouble {
	if c := condition(p, corev1.PodScheduled); c != nil && c.Status == corev1.ConditionFalse {
		return &Trouble{Message: "is not scheduled: " + explain(c.Reason, c.Message)}
	}
	if t := containerTrouble(p); t != nil {
		return t
	}
	if len(p.Status.ContainerStatuses) == 0 {
		return &Trouble{Message: "has not started"}
	}
	for _, gate := range p.Spec.ReadinessGates {
		if c := condition(p, gate.ConditionType); c == nil || c.Status != corev1.ConditionTrue {
			return &Trouble{Message: fmt.Sprintf("waits for readiness gate %s", gate.ConditionType)}
		}
	}
	return &Trouble{Message: "is not Ready"}
}

// containerTrouble names the container that says most: a fatal state, else the first that is not ready.
func containerTrouble(p *corev1.Pod) *Trouble {
	var first *Trouble
	for i, statuses := range [][]corev1.ContainerStatus{p.Status.InitContainerStatuses, p.Status.ContainerStatuses} {
		role := []string{"init container", "container"}[i]
		for _, s := range statuses {
			done := s.State.Terminated != nil && s.State.Terminated.ExitCode == 0 && i == 0
			if s.Ready || done {
				continue
			}
			t := &Trouble{Message: fmt.Sprintf("has %s %s not ready", role, s.Name)}
			if w := s.State.Waiting; w != nil {
				t = &Trouble{Message: fmt.Sprintf("has %s %s waiting: %s", role, s.Name, explain(w.Reason, w.Message)), Fatal: fatalReasons[w.Reason]}
			}
			if t.Fatal {
				return t
			}
			if first == nil {
				first = t
			}
		}
	}
	return first
}

func explain(reason, message string) string {
	if message == "" || reason == "" {
		return reason + message
	}
	return reason + ": " + message
}

// Describe says in a phrase why the pod is not Ready.
func (pod *Pod) Describe() string {
	if pod.Trouble == nil {
		return "pod " + pod.Name + " is Ready"
	}
	return "pod " + pod.Name + " " + pod.Trouble.Message
}
