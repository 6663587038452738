package pass_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func TestAnInjectorThatIsDownOrTrailsRestartsNothing(t *testing.T) {
	s := newShop(t, "cart", "web")
	s.Settle()
	s.mesh.Freeze()
	s.upgrade()
	held := with("deferred mesh-not-ready", "cart", "web")

	trailing := s.Run("--ready-timeout", "300ms")
	s.Expect(trailing, incomplete, held...)
	s.Contains(trailing.Workload("web").Detail, oldProxy, "trails")
	s.Expect(s.Plan(), incomplete, held...)
	s.mesh.Thaw()
	s.mesh.Down()
	s.Expect(s.Run("--ready-timeout", "300ms"), incomplete, held...)
	s.ExpectPatched()
	s.Same("workloads with new pods", s.rolled())

	p := s.StartRun()
	s.awaitLog(p, "waiting for the mesh")
	s.mesh.Up()
	s.Expect(p.Wait(), converged, with("restarted", "cart", "web")...)
	s.expectProxies(newProxy, "cart", "web")
}

func TestAnInjectorThatTrailsItsBundleRestartsNothing(t *testing.T) {
	s := newShop(t, "web")
	s.Settle()
	s.mesh.Freeze()
	s.mesh.SetBundle(pki.Bundle(s.mesh.Issuer().Root(), pki.NewRoot()))

	run := s.Run("--ready-timeout", "0", "-n", "shop")
	s.Expect(run, incomplete, "web deferred mesh-not-ready")
	s.Contains(run.Workload("web").Detail, "trust anchors")
	s.ExpectPatched()
}

func TestAnOutageMidPassStripsNoProxy(t *testing.T) {
	names := numbered("web", 4)
	s := newShop(t, names...)
	s.upgrade()
	release := s.hold()

	p := s.StartRun("--ready-timeout", "300ms")
	s.awaitRolling(1)
	s.mesh.Down()
	release()
	s.Expect(p.Wait(), incomplete, append(with("deferred mesh-not-ready", names[1:]...), "web-00 restarted")...)
	s.ExpectPatched("web-00")
	s.expectProxies(oldProxy, names[1:]...)
}

func TestAdmissionsRefusalsBlock(t *testing.T) {
	s := newShop(t, "frozen", "web")
	s.Namespace("strict", testbed.LinkerdEnabled())
	s.Namespace("full", testbed.LinkerdEnabled())
	s.Deployment("strict", "insecure")
	s.Deployment("full", "surging")
	s.Deployment("full", "yielding", testbed.Replicas(2), strategy(0, 1))
	s.upgrade()
	s.EditNamespace("strict", testbed.Label("pod-security.kubernetes.io/enforce", "restricted"))
	s.Create(&corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: "full", Name: "pods"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("3")}},
	})
	s.Apply(denyUpdates("deployments", "object.metadata.name != 'frozen'", "a change freeze is on"))

	s.Expect(s.Plan("-n", "full", "--preflight", "required"), incomplete, "surging blocked quota", "yielding blocked quota")
	run := s.Run("--concurrency", "1")
	s.Expect(run, incomplete, "frozen blocked rejected", "insecure blocked rejected", "surging blocked quota", "yielding restarted", "web restarted")
	s.Contains(run.Workload("frozen").Detail, "a change freeze is on")
	s.Contains(run.Workload("insecure").Detail, "PodSecurity")
	s.Contains(run.Warned(), "quota")
	s.ExpectPatched("web", "yielding")
}

func denyUpdates(resource, unless, message string) string {
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [%s]}]
  validations: [{expression: %q, message: %q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze}
spec: {policyName: freeze, validationActions: [Deny]}`, resource, unless, message)
}

func TestWithoutTheRightToDryRunThePassWarnsAndGoesOn(t *testing.T) {
	s := newShop(t, "web")
	s.upgrade()
	s.revoke(authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods"})

	s.Expect(s.Run("--preflight", "required"), failed, "web blocked rejected")
	s.ExpectPatched()
	run := s.Run()
	s.Expect(run, converged, "web restarted")
	s.Contains(run.Warned(), "dry run")
	deep := s.Plan("--deep")
	s.Expect(deep, incomplete)
	s.Contains(deep.Warned(), "--deep could not check")
}

func TestDeepNamesTheSettingsThatDiffer(t *testing.T) {
	s := newShop(t)
	allKinds(s.Rig, "shop", "web")
	s.Deployment("shop", "own", testbed.PodAnnotation("config.linkerd.io/proxy-log-level", "warn"))
	s.Settle()
	s.Expect(s.Run("--deep"), converged)
	s.EditNamespace("shop", testbed.Annotation("config.linkerd.io/proxy-log-level", "debug"))

	s.Expect(s.Run(), converged)
	run := s.Run("--deep")
	s.Expect(run, converged, with("restarted", "web", "web", "web")...)
	if w := run.Workload("web"); run.Reasons("web") != "proxy-config" || !slices.Equal(w.Fields, []string{"env.LINKERD2_PROXY_LOG"}) {
		t.Errorf("web is reported as %+v", w)
	}
	s.Expect(s.Run("--deep"), converged)
	s.ExpectPatched("web", "web", "web")
}

func TestOneStubbornWorkloadDoesNotUseUpThePatienceForAnOutage(t *testing.T) {
	s := newShop(t, "a-stubborn", "b-slow", "c-last")
	s.upgrade()
	// A webhook that fails closed and is always down, for one workload alone.
	s.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: down}
webhooks:
  - name: down.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: shop, name: gone}}
    objectSelector: {matchLabels: {app: a-stubborn}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]`)
	s.Eventually("the webhook to refuse", func() bool { return s.Plan().Workload("a-stubborn").Cause != "" })
	// The outage lasts for c-last's first dry run, so that it ends neither too soon nor too late.
	var dryRuns atomic.Int32
	s.mesh.OnAdmission(func(r admission.Request) {
		if !r.DryRun || r.Pod.Labels["app"] != "c-last" {
			return
		}
		if dryRuns.Add(1) == 1 {
			s.mesh.Down()
		} else {
			s.mesh.Up()
		}
	})

	p := s.StartRun("--ready-timeout", "2s")
	s.Eventually("a second wait for the mesh", func() bool { return strings.Count(p.Stderr(), "waiting for the mesh") == 2 })
	s.Expect(p.Wait(), incomplete, "a-stubborn deferred mesh-not-ready", "b-slow restarted", "c-last restarted")
}
