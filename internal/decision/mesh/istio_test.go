package mesh_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh/istio"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

func recordedIstio(t *testing.T) *fleet.ControlPlane {
	t.Helper()
	cp := &fleet.ControlPlane{}
	for _, name := range []string{"sidecar-injector", "sidecar-injector-canary", "revision-tag-stable"} {
		cp.Webhooks = append(cp.Webhooks, fleet.ReduceWebhooks(load[admissionv1.MutatingWebhookConfiguration](t, "istio/control-plane/webhook-istio-"+name))...)
	}
	for _, name := range []string{"", "-canary", "-sidecar-injector", "-sidecar-injector-canary", "-ca-root-cert"} {
		cp.ConfigMaps = append(cp.ConfigMaps, fleet.ReduceConfigMap(load[corev1.ConfigMap](t, "istio/control-plane/configmap-istio"+name)))
	}
	return cp
}

type istioChange struct {
	record
	Before, After  corev1.Pod
	NamespaceAfter *corev1.Namespace
	Changed        json.RawMessage
}

func decode[T any](t *testing.T, raw json.RawMessage) *T {
	t.Helper()
	object := new(T)
	if err := json.Unmarshal(raw, object); err != nil {
		t.Fatal(err)
	}
	return object
}

// applied returns the recorded control plane after a recorded change.
func applied(t *testing.T, name string) *fleet.ControlPlane {
	t.Helper()
	cp := recordedIstio(t)
	changed := load[istioChange](t, "istio/changes/"+name).Changed
	if changed == nil {
		return cp
	}
	switch head := decode[metav1.PartialObjectMetadata](t, changed); head.Kind {
	case "ConfigMap":
		*cp.ConfigMap(head.Namespace, head.Name) = *fleet.ReduceConfigMap(decode[corev1.ConfigMap](t, changed))
	case "MutatingWebhookConfiguration":
		cp.Webhooks = slices.DeleteFunc(cp.Webhooks, func(w fleet.Webhook) bool { return w.Configuration == head.Name })
		cp.Webhooks = append(cp.Webhooks, fleet.ReduceWebhooks(decode[admissionv1.MutatingWebhookConfiguration](t, changed))...)
	case "ProxyConfig":
		cp.ProxyConfigs = append(cp.ProxyConfigs, *decode[fleet.ProxyConfig](t, changed))
	}
	return cp
}

func TestRecordedIstioPods(t *testing.T) {
	viaTag := []string{"namespace-tag", "label-revision-tag", "label-revision-overruled"}
	onDefault := append([]string{
		"namespace-enabled", "namespace-both-labels", "label-opt-in", "classic-sidecar", "distroless", "gateway", "override-auto", "ambient-and-sidecar",
	}, viaTag...)
	meshed := append([]string{"namespace-revision", "pinned-image", "override-image"}, onDefault...)
	eachRecord(t, "istio/cases", func(t *testing.T, name string) {
		c := load[record](t, "istio/cases/"+name)
		own := c.diagnose(recordedIstio(t))
		if name == "template-already-injected" {
			// Its template holds an older proxy than the mesh's.
			_, w := c.workload()
			expectReasons(t, "under its own control plane", own, contract.ProxyOutdated)
			if !own.Baked(&w.Template) {
				t.Error("the template's proxy is not seen as baked in")
			}
			return
		}
		expectReasons(t, "under its own control plane", own)
		if own.Expect.Inject != slices.Contains(meshed, name) {
			t.Errorf("a new pod is expected to be injected: %t", own.Expect.Inject)
		}
		charted := recordedIstio(t)
		charted.Webhooks = nil
		for _, config := range load[admissionv1.MutatingWebhookConfigurationList](t, "istio/control-plane/chart-webhooks").Items {
			charted.Webhooks = append(charted.Webhooks, fleet.ReduceWebhooks(&config)...)
		}
		expectReasons(t, "with the chart's webhooks", c.diagnose(charted))
		expectReasons(t, "after an upgrade", c.diagnose(applied(t, "proxy-tag")), only(slices.Contains(onDefault, name), contract.ProxyOutdated)...)
		expectReasons(t, "after the tag moved", c.diagnose(applied(t, "revision-tag-moved")), only(slices.Contains(viaTag, name), contract.ProxyOutdated)...)

		c.Namespace.Labels = map[string]string{"istio.io/rev": "gone"}
		lost := c.diagnose(recordedIstio(t))
		if slices.Contains(meshed, name) && (lost.Doubt == nil || lost.Doubt.Cause != contract.UnknownRevision || lost.Has(contract.ProxyUnmesh)) {
			t.Errorf("under a revision that does not exist: reasons %v, doubt %+v", lost.Reasons, lost.Doubt)
		}
	})
}

func TestRecordedIstioChanges(t *testing.T) {
	reasons := map[string]contract.Reason{
		"proxy-tag": contract.ProxyOutdated, "revision-tag-moved": contract.ProxyOutdated, "proxyconfig-resource": contract.ProxyOutdated,
		"sidecar-to-ambient": contract.ProxyUnmesh,
	}
	fields := map[string]string{"mesh-proxy-config": "env.PROXY_CONFIG", "old-node-joins": "placement", "cni-enabled": "istio-validation"}
	eachRecord(t, "istio/changes", func(t *testing.T, name string) {
		c := load[istioChange](t, "istio/changes/"+name)
		c.Pod = c.Before
		expectReasons(t, "before the change", c.diagnose(recordedIstio(t)))
		if c.NamespaceAfter != nil {
			c.Namespace = *c.NamespaceAfter
		}
		stale := c.diagnose(applied(t, name))
		expectReasons(t, "after the change", stale, only(reasons[name] != "", reasons[name])...)
		if lack := stale.Disagreement(fleet.NewReducer(true).Pod(&c.After), nil); lack != "" {
			t.Errorf("the replacement does not count as the cure: %s", lack)
		}
		if reasons[name] == "" && !slices.Contains(drift(&c.Before, &c.After), fields[name]) {
			t.Errorf("DEEP finds %v, want %q among them", drift(&c.Before, &c.After), fields[name])
		}
		c.Pod = c.After
		expectReasons(t, "its replacement", c.diagnose(applied(t, name)))
	})
}

func TestRecordedIstioDryRuns(t *testing.T) {
	type dryRun struct{ Pod, Response corev1.Pod }
	for _, name := range []string{"unchanged", "statefulset"} {
		if r := load[dryRun](t, "istio/dry-run/"+name); len(drift(&r.Pod, &r.Response)) > 0 {
			t.Errorf("%s: noise reads as drift in %v", name, drift(&r.Pod, &r.Response))
		}
	}
	stale := load[record](t, "istio/cases/namespace-enabled").diagnose(applied(t, "proxy-tag"))
	proxyless := fleet.NewReducer(false).Pod(&load[dryRun](t, "istio/dry-run/injector-down-failure-ignored").Response)
	if lack := stale.Disagreement(proxyless, nil); !strings.Contains(lack, "no istio proxy") {
		t.Errorf("a pod from an injector that fails open is judged: %q", lack)
	}
}

func TestTheRecordedIstioControlPlane(t *testing.T) {
	cp := recordedIstio(t)
	for _, name := range []string{"istiod", "istiod-canary"} {
		cp.Workloads = append(cp.Workloads, fleet.NewReducer(false).Deployment(load[appsv1.Deployment](t, "istio/control-plane/deployment-"+name)))
	}
	cp.Workloads[0].Status = fleet.Status{Observed: true, Total: 1, Updated: 1, Available: 1}
	installs := istio.Discover(cp, nil).Installs()
	if len(installs) != 2 || installs[0].Version != "1.29.5" || !slices.Equal(installs[0].Tags, []string{"stable"}) || installs[0].NotReady != "" ||
		installs[1].Revision != "canary" || installs[1].Version != "1.29.6" || !strings.Contains(installs[1].NotReady, "istiod-canary") {
		t.Errorf("installs: %+v", installs)
	}
}

func TestEachRecordedChangeOfIstiosRootsOutdatesARunningProxy(t *testing.T) {
	var memory trust.Memory
	for i, name := range []string{"1-root-a", "1-root-a", "2-roots-a-and-b", "3-root-b"} {
		now := recordedAt.Add(time.Duration(i) * time.Hour)
		v := trust.AssessIstio(trust.Situation{
			Bundle: trust.ParseBundle(load[corev1.ConfigMap](t, "istio/roots/"+name).Data["root-cert.pem"]), Memory: memory, Now: now,
			LeafLifetime: 24 * time.Hour, Holders: []trust.Holder{{Started: now.Add(-time.Minute)}},
		})
		memory = v.Memory
		if v.Hold != nil || v.Report.PodsOnOldBundle != i/2 {
			t.Errorf("%s: %d pods behind, hold %v", name, v.Report.PodsOnOldBundle, v.Hold)
		}
	}
}
