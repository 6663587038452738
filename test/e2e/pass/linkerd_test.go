package pass_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// allKinds creates a Deployment, a StatefulSet and a DaemonSet of one name.
func allKinds(r *rig.Rig, namespace, name string, options ...testbed.Option) {
	r.Deployment(namespace, name, options...)
	r.StatefulSet(namespace, name, options...)
	r.DaemonSet(namespace, name, options...)
}

func TestExactlyTheStaleWorkloadsRestartOnce(t *testing.T) {
	s := newShop(t)
	s.Namespace("plain")
	allKinds(s.Rig, "shop", "stale")
	allKinds(s.Rig, "shop", "pinned", testbed.PodAnnotation("config.linkerd.io/proxy-version", oldProxy))
	allKinds(s.Rig, "shop", "disabled", testbed.PodAnnotation("linkerd.io/inject", "disabled"))
	allKinds(s.Rig, "shop", "skip", testbed.Annotation("remesh.dev/skip", "true"))
	allKinds(s.Rig, "shop", "host", testbed.HostNetwork())
	allKinds(s.Rig, "plain", "never")
	s.Deployment("shop", "classic", testbed.PodAnnotation("config.alpha.linkerd.io/proxy-enable-native-sidecar", "false"))
	s.Deployment("plain", "ingress", testbed.PodAnnotation("linkerd.io/inject", "ingress"))
	s.Job("shop", "import")
	s.upgrade()
	allKinds(s.Rig, "shop", "current")
	s.Settle()
	s.ClearPodEvents()
	stale := []string{"stale", "stale", "stale", "classic", "ingress"}
	left := append(with("skipped opted-out", "skip", "skip", "skip"), "import skipped job")

	plan := s.Plan()
	s.Expect(plan, incomplete, append(with("planned", stale...), left...)...)
	if writes := s.Writes(); len(writes) > 0 || len(s.events("Injected")) > 0 {
		t.Fatalf("plan stored %v, and the injector wrote Events on %v", writes, s.events("Injected"))
	}
	s.Contains(s.Remesh("plan").Stdout, "classic", "proxy-outdated", oldProxy, newProxy)
	if strict := s.Plan("--strict"); strict.Exit != 3 {
		t.Errorf("--strict exits with %d, want 3", strict.Exit)
	}

	run := s.Run()
	s.Expect(run, converged, append(with("restarted", stale...), left...)...)
	s.Same("patches", s.Patches(), "shop/deployments/stale", "shop/statefulsets/stale", "shop/daemonsets/stale", "shop/deployments/classic", "plain/deployments/ingress")
	s.Same("workloads with new pods", s.rolled(), "stale", "stale", "stale", "classic")
	s.expectProxies(newProxy, "stale", "classic", "current")
	s.expectProxies(oldProxy, "pinned", "skip")
	s.Same("Events", s.events("Restarted"), "stale", "stale", "stale", "classic")
	if w := run.Workload("classic"); w.From != oldProxy || w.To != newProxy || w.Mesh != "linkerd" || run.Reasons("classic") != "proxy-outdated" {
		t.Errorf("classic is reported as %+v", w)
	}
	if c := run.Counts; c.Workloads != c.Current+c.Restarted+c.Skipped || c.Workloads != plan.Counts.Workloads || c.Pods != plan.Counts.Pods {
		t.Errorf("counts %+v do not add up, or differ from the plan's %+v", c, plan.Counts)
	}
	d := s.deployment("classic")
	byRemesh := func(m metav1.ManagedFieldsEntry) bool { return m.Manager == "remesh" }
	if !strings.HasPrefix(d.Annotations["remesh.dev/attempt"], `{"v":1,`) || !slices.ContainsFunc(d.ManagedFields, byRemesh) {
		t.Errorf("the patch left annotations %v and managers %v", d.Annotations, d.ManagedFields)
	}

	s.ResetAudit()
	s.Expect(s.Run(), converged, left...)
	for _, write := range s.Writes() {
		if write.Resource != "leases" {
			t.Errorf("a second pass wrote: %s", write)
		}
	}
}

func TestPodsGainAndLoseTheirProxyOnlyByChoice(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Linkerd(linkerd.Options{Namespace: "mesh"})
	r.Namespace("joining")
	r.Namespace("leaving", testbed.LinkerdEnabled())
	r.Namespace("forgotten", testbed.LinkerdEnabled())
	for _, name := range []string{"joining", "leaving", "forgotten"} {
		r.Deployment(name, name)
	}
	r.Settle()
	r.EditNamespace("joining", testbed.LinkerdEnabled())
	r.EditNamespace("leaving", testbed.Annotation("linkerd.io/inject", "disabled"))
	r.EditNamespace("forgotten", testbed.Annotation("linkerd.io/inject", ""))

	run := r.Run()
	r.Expect(run, incomplete, "joining restarted", "leaving restarted", "forgotten blocked unmesh")
	r.Same("reasons", []string{run.Reasons("joining"), run.Reasons("leaving")}, "proxy-missing", "proxy-unmesh")
	r.ExpectPatched("joining", "leaving")
	r.Same("joining", r.ProxyTags("joining", "joining"), oldProxy)
	r.Same("leaving", r.ProxyTags("leaving", "leaving"), "")

	r.Expect(r.Run("--allow", "unmesh"), converged, "forgotten restarted")
	r.Same("forgotten", r.ProxyTags("forgotten", "forgotten"), "")
}

func TestOneStalePodAmongCurrentOnesIsFound(t *testing.T) {
	s := newShop(t, "web")
	s.upgrade()
	s.EditDeployment("shop", "web", testbed.Replicas(3))
	s.Settle()

	s.Expect(s.Run(), converged, "web restarted")
	s.expectProxies(newProxy, "web")
}

func TestAMissingWebhookIsNeverAnUnmesh(t *testing.T) {
	s := newShop(t, "web")
	s.Settle()
	s.Must(s.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(t.Context(), linkerd.WebhookName, metav1.DeleteOptions{}))

	run := s.Run("--ready-timeout", "200ms", "--allow", "unmesh")
	s.Expect(run, incomplete, "web deferred mesh-not-ready")
	if strings.Contains(run.Reasons("web"), "unmesh") {
		t.Errorf("reasons are %s", run.Reasons("web"))
	}
	s.ExpectPatched()
}

func TestAProxyWrittenIntoTheTemplateIsBlocked(t *testing.T) {
	s := newShop(t, "web")
	s.Settle()
	pod := s.Pods("shop", "web")[0]
	s.Deployment("shop", "manual", testbed.PodAnnotation("linkerd.io/proxy-version", oldProxy), copyProxy(pod))
	s.upgrade()

	s.Expect(s.Run(), incomplete, "web restarted", "manual blocked manual-injection")
	s.ExpectPatched("web")
}

func TestForceRestartsEachMeshedWorkloadOncePerEvent(t *testing.T) {
	s := newShop(t, "cart", "web")
	s.Deployment("shop", "plain", testbed.PodAnnotation("linkerd.io/inject", "disabled"))
	s.Settle()
	s.Env = append(s.Env, "REMESH_ALLOW_FORCE=true")
	forcing := event("f1", "mesh-upgraded", `{"force":true}`)

	s.Expect(s.StartEvent(forcing, "--window", closedWindow()).Wait(), incomplete, with("deferred window", "cart", "web")...)
	run := s.Run()
	s.Expect(run, converged, with("restarted", "cart", "web")...)
	s.Contains(run.Reasons("web"), "force")
	s.Expect(s.StartEvent(forcing).Wait(), converged)
	s.ExpectPatched("cart", "web")

	s.Expect(s.Run("--force", "-l", "app=web"), converged, "web restarted")
	s.Expect(s.Run(), converged)
	s.ExpectPatched("web")

	s.Expect(s.Run("--force", "--window", closedWindow()), incomplete, with("deferred window", "cart", "web")...)
	s.Remesh("resume", "--drop-force")
	s.Expect(s.Run(), converged)
}

func TestAnEventWaitsForItsVersion(t *testing.T) {
	s := newShop(t, "web")
	s.Settle()
	upgraded := event("u1", "mesh-upgraded", `{"version":"`+newProxy+`"}`)

	s.Expect(s.StartEvent(upgraded, "--ready-timeout", "200ms").Wait(), incomplete)
	p := s.StartEvent(upgraded)
	s.awaitLog(p, "waiting for the mesh")
	if writes := s.Writes(); len(writes) > 0 {
		t.Fatalf("the pass took the lock before the version came: %v", writes)
	}
	s.mesh.Upgrade(newProxy)
	s.Expect(p.Wait(), converged, "web restarted")
}
