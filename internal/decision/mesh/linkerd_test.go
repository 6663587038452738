package mesh_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

type linkerdSettings struct {
	Version string            `json:"linkerdVersion"`
	Bundle  string            `json:"trustBundle"`
	Set     map[string]string `json:"set"`
}

type linkerdCase struct {
	record
	ControlPlane linkerdSettings `json:"controlPlane"`
}

func (s linkerdSettings) install(t *testing.T) *fleet.ControlPlane {
	t.Helper()
	config := load[corev1.ConfigMap](t, "linkerd/control-plane/linkerd-config"+map[string]string{"edge-26.8.3": "-upgraded"}[s.Version])
	if len(s.Set) > 0 || s.Version == "later" {
		config.Data["values"] = fmt.Sprintf("linkerdVersion: %s\nproxy: {image: {version: %q}}\nidentity: {serviceAccountTokenProjection: %s}",
			s.Version, s.Set["proxy.image.version"], cmp.Or(s.Set["identity.serviceAccountTokenProjection"], "true"))
	}
	return &fleet.ControlPlane{
		Webhooks: fleet.ReduceWebhooks(load[admissionv1.MutatingWebhookConfiguration](t, "linkerd/control-plane/webhook")),
		ConfigMaps: []*fleet.ConfigMap{
			fleet.ReduceConfigMap(config), fleet.ReduceConfigMap(load[corev1.ConfigMap](t, "linkerd/control-plane/trust-roots-"+s.Bundle)),
		},
	}
}

func TestRecordedLinkerdPods(t *testing.T) {
	unmeshed := []string{
		"not-annotated", "deployment-metadata-only", "opt-out", "invalid-namespace-value", "host-network",
		"automount-false-no-projection", "other-sidecar", "webhooks-disabled", "opaque-ports-only",
	}
	pinned := []string{"pinned-workload", "pinned-namespace", "global-image-digest"}
	eachRecord(t, "linkerd/cases", func(t *testing.T, name string) {
		c := load[linkerdCase](t, "linkerd/cases/"+name)
		if name == "injector-down" {
			expectReasons(t, "once the injector is back", c.diagnose(c.ControlPlane.install(t)), contract.ProxyMissing)
			return
		}
		meshed := !slices.Contains(unmeshed, name)
		own := c.diagnose(c.ControlPlane.install(t))
		expectReasons(t, "under its own control plane", own)
		if own.Expect.Inject != meshed {
			t.Errorf("a new pod is expected to be injected: %t", own.Expect.Inject)
		}

		upgraded := c.ControlPlane
		upgraded.Version = "later"
		expectReasons(t, "after an upgrade", c.diagnose(upgraded.install(t)), only(meshed && !slices.Contains(pinned, name), contract.ProxyOutdated)...)

		rotated := c.ControlPlane
		rotated.Bundle = map[bool]string{true: "a", false: "b"}[rotated.Bundle == "b"]
		expectReasons(t, "after a rotation", c.diagnose(rotated.install(t)), only(meshed, contract.CertRotated)...)

		c.Namespace.Annotations = maps.Clone(c.Namespace.Annotations)
		delete(c.Namespace.Annotations, "linkerd.io/inject")
		inherits := meshed && name != "manual" && c.Template.Annotations["linkerd.io/inject"] == ""
		want := slices.Concat(only(inherits, contract.ProxyUnmesh), only(name == "invalid-namespace-value", contract.ProxyMissing))
		dropped := c.diagnose(c.ControlPlane.install(t))
		expectReasons(t, "without the namespace's annotation", dropped, want...)
		if (dropped.Unasked != nil) != inherits {
			t.Errorf("the unmesh is held as unasked: %v", dropped.Unasked)
		}
	})
}

func TestEachRecordedPodOfALifecycleIsStaleAtTheNextStep(t *testing.T) {
	steps := []string{"lifecycle-1-old-version-a", "lifecycle-2-new-version-a", "lifecycle-3-new-version-ab", "lifecycle-4-new-version-b"}
	for i, want := range []contract.Reason{contract.ProxyOutdated, contract.CertRotated, contract.CertRotated} {
		before := load[linkerdCase](t, "linkerd/cases/"+steps[i])
		after := load[linkerdCase](t, "linkerd/cases/"+steps[i+1])
		finding := before.diagnose(after.ControlPlane.install(t))
		expectReasons(t, steps[i], finding, want)
		pod := func(c *linkerdCase) *fleet.Pod { return fleet.NewReducer(false).Pod(&c.Pod) }
		if finding.Disagreement(pod(after), nil) != "" || finding.Disagreement(pod(before), nil) == "" {
			t.Errorf("%s: a dry run must agree with the next step's pod, and not with this one", steps[i])
		}
	}
	both := load[linkerdCase](t, "linkerd/cases/"+steps[2])
	expectReasons(t, "under a reordered bundle", both.diagnose(load[linkerdCase](t, "linkerd/cases/reordered-bundle").ControlPlane.install(t)))
}

func TestARecordedManualProxyIsBakedIn(t *testing.T) {
	c := load[linkerdCase](t, "linkerd/cases/manual")
	_, w := c.workload()
	if c.diagnose(c.ControlPlane.install(t)).Baked(&w.Template) {
		t.Error("a current manual proxy is taken for one that no restart can cure")
	}
	for _, changed := range []linkerdSettings{{Version: "edge-26.8.3", Bundle: "a"}, {Version: "edge-26.8.2", Bundle: "ab"}} {
		if !c.diagnose(changed.install(t)).Baked(&w.Template) {
			t.Errorf("under %+v the manual proxy is not seen as baked in", changed)
		}
	}
}

func TestRecordedLinkerdDryRunsDifferOnlyInNoise(t *testing.T) {
	type dryRun struct{ LivePod, DryRunPod corev1.Pod }
	owned := load[dryRun](t, "linkerd/dry-run/with-owner")
	unowned := load[dryRun](t, "linkerd/dry-run/without-owner")
	if fields := slices.Concat(drift(&owned.LivePod, &owned.DryRunPod), drift(&owned.LivePod, &unowned.DryRunPod)); len(fields) > 0 {
		t.Errorf("noise reads as drift in %v", fields)
	}
	plain := load[record](t, "linkerd/cases/workload-annotated")
	ingress := load[record](t, "linkerd/cases/ingress")
	if fields := drift(&plain.Pod, &ingress.Pod); !slices.Contains(fields, "env.LINKERD2_PROXY_INGRESS_MODE") {
		t.Errorf("ingress mode differs in %v", fields)
	}
}

func TestTheRecordedLinkerdControlPlane(t *testing.T) {
	cp := linkerdSettings{Version: "edge-26.8.2", Bundle: "ab"}.install(t)
	cp.Webhooks = fleet.ReduceWebhooks(load[admissionv1.MutatingWebhookConfiguration](t, "linkerd/control-plane/webhook-ha"))
	injector := load[appsv1.Deployment](t, "linkerd/control-plane/injector-deployment")
	c := record{Template: injector.Spec.Template, Pod: *load[corev1.Pod](t, "linkerd/control-plane/injector-pod")}
	if f := c.diagnose(cp); !f.Expect.ControlPlane || len(f.Reasons) > 0 {
		t.Errorf("the injector's own pod is diagnosed as %+v", f)
	}
	if _, w := c.workload(); w.Pods[0].Proxy.Identity != "linkerd-proxy-injector.linkerd.serviceaccount.identity.linkerd.cluster.local" {
		t.Errorf("its identity is %q", w.Pods[0].Proxy.Identity)
	}

	// Both roots have one subject, so only signatures tell which is above an issuer.
	certificates := linkerd.Discover(cp, nil).Certificates()
	issuers := *load[map[string]string](t, "linkerd/control-plane/issuer-certificates")
	for name, text := range issuers {
		issuer, err := trust.ParseIssuer(text)
		if err != nil {
			t.Fatal(err)
		}
		want := mesh.CertificatesIn(fleet.ReduceConfigMap(load[corev1.ConfigMap](t, "linkerd/control-plane/trust-roots-"+name)), "ca-bundle.crt")
		if root, _ := trust.NewRoots(certificates.Bundle).Above(issuer); root.Fingerprint != want.Bundle.Roots[0].Fingerprint {
			t.Errorf("issuer %s is placed under root %s", name, root.Fingerprint)
		}
		if name == "a" && !certificates.Issuer.Chain[0].Equal(issuer.Chain[0]) {
			t.Error("linkerd-config's issuer is not the recorded one")
		}
	}
}
