package pass_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func TestARestartIsDoneOnlyWhenOldPodsAreGoneAndGatesAreOpen(t *testing.T) {
	const gate = "example.com/registered"
	s := newShop(t)
	s.Deployment("shop", "web", testbed.ReadinessGate(gate))
	s.Eventually("a pod", func() bool { return len(s.Pods("shop", "web")) == 1 })
	old := s.Pods("shop", "web")[0]
	s.SetGate(old, gate, true)
	s.upgrade()
	s.SetRule("linger", named(old.Name), testbed.Behavior{HoldStop: true})

	p := s.StartRun("--log-level", "debug")
	s.awaitLog(p, "waits for readiness gate "+gate)
	pods := s.Pods("shop", "web")
	s.SetGate(pods[slices.IndexFunc(pods, func(p *corev1.Pod) bool { return p.UID != old.UID })], gate, true)
	s.awaitLog(p, old.Name+" to terminate")
	if p.Exited() {
		t.Fatal("the pass ended while the old pod was terminating")
	}
	s.ClearRule("linger")
	s.Expect(p.Wait(), converged, "web restarted")
}

func TestMinReadySecondsAndScalingAreHonoured(t *testing.T) {
	s := newShop(t, "scaled", "slow")
	s.DaemonSet("shop", "nowhere")
	s.upgrade()
	s.EditDeployment("shop", "slow", testbed.Edit(func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 2 }))
	s.Settle()
	release := s.hold("scaled", "nowhere")

	p := s.StartRun()
	s.awaitRolling(1)
	s.EditDeployment("shop", "scaled", testbed.Replicas(3))
	s.Eventually("the scaled pods", func() bool { return len(s.Pods("shop", "scaled")) >= 4 })
	s.hold("nowhere")
	release()
	s.Eventually("the DaemonSet to roll", func() bool { return slices.Contains(s.rolled(), "nowhere") })
	s.EditDaemonSet("shop", "nowhere", testbed.PodSpec(func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{"no": "node"} }))

	run := p.Wait()
	s.Expect(run, converged, with("restarted", "scaled", "slow", "nowhere")...)
	if pods := s.Pods("shop", "scaled"); len(pods) != 3 || len(s.Pods("shop", "nowhere")) != 0 {
		t.Errorf("the pass ended with %d scaled pods, want 3, and a DaemonSet with none", len(pods))
	}
	// Kubernetes counts from the pod's own Ready time, which can lie a second before the moment that we saw it.
	ready := kube.Condition(s.Pods("shop", "slow")[0], corev1.PodReady).LastTransitionTime
	if run.FinishedAt.Before(ready.Add(2 * time.Second)) {
		t.Errorf("the pass ended at %s, with a pod Ready since only %s", run.FinishedAt, ready)
	}
}

func TestAFailureIsToldInTheClustersOwnWords(t *testing.T) {
	const gate = "example.com/registered"
	s := newShop(t, "crash", "pull", "creating", "deadline")
	s.Deployment("shop", "gated", testbed.ReadinessGate(gate))
	s.Deployment("shop", "unplaced", testbed.PodSpec(func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{"disk": "fast"} }))
	s.Namespace("strict", testbed.LinkerdEnabled())
	s.Deployment("strict", "refused")
	s.StatefulSet("strict", "refused-set")
	s.labelNode("node-1", `{"disk":"fast"}`)
	s.Eventually("a pod", func() bool { return len(s.Pods("shop", "gated")) == 1 })
	s.SetGate(s.Pods("shop", "gated")[0], gate, true)
	s.upgrade()
	s.labelNode("node-1", `{"disk":null}`)
	s.EditNamespace("strict", testbed.Label("pod-security.kubernetes.io/enforce", "restricted"))
	s.EditDeployment("shop", "deadline", testbed.Edit(func(d *appsv1.Deployment) { d.Spec.ProgressDeadlineSeconds = new(int32(1)) }))
	fresh := func(name string) testbed.Filter {
		return testbed.All(testbed.In("shop", name), testbed.WithProxy(newProxy))
	}
	s.SetRule("crash", fresh("crash"), testbed.Behavior{Crash: linkerd.ProxyContainer})
	s.SetRule("pull", fresh("pull"), testbed.Behavior{PullFails: testbed.AppContainer})
	s.hold("creating", "deadline")
	s.Settle()
	s.verifyTarget()

	stuck := func(log string) bool {
		complaints, err := s.Client.CoreV1().Events("strict").List(t.Context(), metav1.ListOptions{FieldSelector: "reason=FailedCreate,involvedObject.name=refused-set"})
		s.Must(err)
		awaited := strings.Contains(log, gate) && strings.Contains(log, "Unschedulable") && strings.Contains(log, "a pod that cannot be created")
		return awaited && len(complaints.Items) > 0 && slices.Contains(s.rolled(), "creating") && len(s.events("RestartFailed")) >= 3
	}
	run := s.RunOutOfProgress(stuck, "--max-failures", "20", "--preflight", "off")
	s.Expect(run, failed, append(with("failed crash", "crash", "pull"),
		with("failed timeout", "creating", "deadline", "gated", "unplaced", "refused", "refused-set")...)...)
	for name, words := range map[string][]string{
		"crash": {"linkerd-proxy", "CrashLoopBackOff"}, "pull": {"container app", "ImagePullBackOff"}, "creating": {"waiting"},
		"deadline": {"ProgressDeadlineExceeded"}, "gated": {gate}, "unplaced": {"Unschedulable", "node affinity/selector"},
		"refused": {"FailedCreate", "PodSecurity"}, "refused-set": {"FailedCreate", "PodSecurity"},
	} {
		s.Contains(run.Workload(name).Detail, words...)
	}
	s.Same("Events", s.events("RestartFailed"), "crash", "pull", "creating", "deadline", "gated", "unplaced")
}

func TestThePassWaitsForTheControlPlane(t *testing.T) {
	s := newShop(t, "web")
	s.upgrade()
	s.SetRule("identity", testbed.In("linkerd", "linkerd-identity"), testbed.Behavior{Unready: testbed.WholePod})
	s.Eventually("identity to be unavailable", func() bool {
		d, err := s.Client.AppsV1().Deployments("linkerd").Get(t.Context(), "linkerd-identity", metav1.GetOptions{})
		return err == nil && d.Status.AvailableReplicas == 0
	})

	run := s.Run("--ready-timeout", "200ms")
	s.Expect(run, incomplete, "web deferred mesh-not-ready")
	s.Contains(run.Workload("web").Detail, "linkerd-identity")
	p := s.StartRun()
	s.awaitLog(p, "waiting for the mesh")
	s.ExpectPatched()
	s.ClearRule("identity")
	s.Expect(p.Wait(), converged, "web restarted")
}

func TestThePassWaitsForTheMeshsCRDs(t *testing.T) {
	s := newShop(t, "web")
	s.upgrade()
	crd := func(plural string) []byte {
		return []byte(`{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"` + plural + `.policy.linkerd.io"},
			"spec":{"group":"policy.linkerd.io","scope":"Namespaced","names":{"plural":"` + plural + `","kind":"Server"},
			"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}}`)
	}
	const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	s.Apply(string(crd("servers")))
	// A second CRD of the same kind is never Established.
	s.Must(s.Client.RESTClient().Post().AbsPath(definitions).Body(crd("twins")).Do(t.Context()).Error())

	run := s.Run("--ready-timeout", "0")
	s.Expect(run, incomplete, "web deferred mesh-not-ready")
	s.Contains(run.Workload("web").Detail, "twins.policy.linkerd.io")
	s.Must(s.Client.RESTClient().Delete().AbsPath(definitions, "twins.policy.linkerd.io").Do(t.Context()).Error())
	s.Expect(s.Run(), converged, "web restarted")
}
