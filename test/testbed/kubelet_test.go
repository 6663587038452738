package testbed_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// summary prints a pod's phase and the state of each container, in order.
func summary(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase)}
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch {
		case s.State.Waiting != nil:
			words = append(words, s.State.Waiting.Reason)
		case s.State.Terminated != nil:
			words = append(words, s.State.Terminated.Reason)
		case s.Ready:
			words = append(words, "ready")
		default:
			words = append(words, "unready")
		}
	}
	return strings.Join(words, " ")
}

func TestRulesShapeNewAndRunningPods(t *testing.T) {
	const healthy = "Running Completed ready ready"
	shared := newBed(t)
	shared.Linkerd(linkerd.Options{})
	for name, test := range map[string]struct {
		behavior       testbed.Behavior
		fresh, running string
	}{
		"hold":          {testbed.Behavior{Hold: true}, "Pending ContainerCreating ContainerCreating ContainerCreating", healthy},
		"pull-fails":    {testbed.Behavior{PullFails: "linkerd-init"}, "Pending ImagePullBackOff PodInitializing PodInitializing", healthy},
		"proxy-crashes": {testbed.Behavior{Crash: "linkerd-proxy"}, "Pending Completed CrashLoopBackOff PodInitializing", "Running Completed CrashLoopBackOff ready"},
		"app-crashes":   {testbed.Behavior{Crash: "app"}, "Running Completed ready CrashLoopBackOff", "Running Completed ready CrashLoopBackOff"},
		"proxy-unready": {testbed.Behavior{Unready: "linkerd-proxy"}, "Running Completed unready ready", "Running Completed unready ready"},
		"pod-unready":   {testbed.Behavior{Unready: testbed.WholePod}, "Running Completed unready unready", "Running Completed unready unready"},
	} {
		t.Run(name, func(t *testing.T) {
			bed := shared.For(t)
			pod := func(workload string) *corev1.Pod { return bed.Pods(name, workload)[0] }
			bed.Namespace(name, testbed.LinkerdEnabled())
			bed.Pod(name, "running")
			bed.Settle(name)
			bed.SetRule(name, testbed.In(name), test.behavior)
			want(t, "the running pod", summary(pod("running")), test.running)
			want(t, "its readiness", kube.Ready(pod("running")), test.running == healthy)
			bed.Pod(name, "fresh")
			bed.Eventually("a status", func() bool { return pod("fresh").Status.PodIP != "" })
			want(t, "the new pod", summary(pod("fresh")), test.fresh)
			bed.ClearRule(name)
			want(t, "after the rule", summary(pod("running"))+summary(pod("fresh")), healthy+healthy)
		})
	}
}

func TestCrashesMountAndCanBeBackdated(t *testing.T) {
	bed := newBed(t)
	bed.Pod("default", "bare")
	bed.Settle("default")
	pod := func() *corev1.Pod { return bed.Pods("default", "bare")[0] }
	bed.SetRule("crash", testbed.All(), testbed.Behavior{Crash: testbed.AppContainer})
	bed.Eventually("a third restart", func() bool { return pod().Status.ContainerStatuses[0].RestartCount >= 3 })
	bed.SetRule("age", testbed.All(), testbed.Behavior{Since: time.Hour})
	want(t, "unready for an hour", time.Since(kube.Condition(pod(), corev1.PodReady).LastTransitionTime.Time) >= time.Hour, true)
}

func TestGatesAndJobs(t *testing.T) {
	const gate = "example.com/registered"
	bed := newBed(t)
	bed.Pod("default", "gated", testbed.ReadinessGate(gate))
	pod := func() *corev1.Pod { return bed.Pods("default", "gated")[0] }
	bed.Eventually("the closed gate", func() bool { return kube.Condition(pod(), corev1.PodReady).Reason == "ReadinessGatesNotReady" })
	for _, open := range []bool{true, false, true} {
		bed.SetGate(pod(), gate, open)
		want(t, "ready", kube.Ready(pod()), open)
	}
	bed.Job("default", "batch")
	bed.Settle("default")
	bed.SetRule("done", testbed.In("default", "batch"), testbed.Behavior{Complete: true})
	want(t, "the Job's pod", summary(bed.Pods("default", "batch")[0]), "Succeeded Completed")
}

func TestEventsShowDelaysAndOverlap(t *testing.T) {
	const delay = 200 * time.Millisecond
	bed := newBed(t)
	for _, name := range []string{"a", "b", "c"} {
		bed.Deployment("default", name)
	}
	bed.Settle("default")
	bed.ClearPodEvents()
	restart := func(name string) { bed.EditDeployment("default", name, testbed.PodLabel("round", "2")) }

	bed.SetRule("slow", testbed.In("default", "a"), testbed.Behavior{StartDelay: delay, StopDelay: delay})
	restart("a")
	bed.Settle("default")
	events := bed.PodEvents().In("default").Of("a")
	if len(events) != 4 {
		t.Fatalf("got %v, want one pod replaced", events)
	}
	want(t, "stages", fmt.Sprint(events[0].Stage, " ", events[1].Stage, " ", events[2].Stage, " ", events[3].Stage), "created ready deleting gone")
	want(t, "a slow start and stop", min(events[1].Time.Sub(events[0].Time), events[3].Time.Sub(events[2].Time)) >= delay, true)

	bed.SetRule("stuck", testbed.All(), testbed.Behavior{HoldStop: true})
	restart("b")
	restart("c")
	bed.Eventually("two terminating pods", func() bool { return len(bed.PodEvents().Of("b", "c").At(kubelet.Deleting)) == 2 })
	want(t, "pods of b", len(bed.Pods("default", "b")), 2)
	bed.ClearRule("stuck")
	bed.Settle("default")
	want(t, "workloads rolled", len(bed.PodEvents().Workloads()), 3)
	want(t, "most rolling at once", bed.PodEvents().MostRolling(), 2)
}
