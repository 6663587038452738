package pass_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func newIstio(t *testing.T, options istio.Options) (*rig.Rig, *testbed.Istio) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	mesh := r.Istio(options)
	r.Namespace("store", testbed.IstioEnabled())
	return r, mesh
}

func TestBothMeshesUpgradeInOneCluster(t *testing.T) {
	r, mesh := newIstio(t, istio.Options{Namespace: "mesh"})
	other := r.Linkerd(linkerd.Options{})
	mesh.InstallZtunnel()
	r.Namespace("shop", testbed.LinkerdEnabled())
	r.Deployment("shop", "cart")
	allKinds(r, "store", "stale")
	r.Deployment("store", "classic", testbed.PodAnnotation("sidecar.istio.io/nativeSidecar", "false"))
	r.Deployment("store", "distroless", testbed.PodAnnotation("sidecar.istio.io/proxyImageType", "distroless"))
	r.Deployment("store", "gateway", testbed.IstioGateway())
	r.Deployment("store", "pinned", testbed.PodAnnotation("sidecar.istio.io/proxyImage", "example.com/proxyv2:1.28.3"))
	r.Deployment("store", "out", testbed.PodLabel("sidecar.istio.io/inject", "false"))
	r.Deployment("store", "host", testbed.HostNetwork())
	r.Deployment("store", "waypoint", testbed.PodLabel("sidecar.istio.io/inject", "false"), testbed.PodSpec(func(spec *corev1.PodSpec) {
		spec.Containers[0].Name = "istio-proxy"
		spec.Containers[0].Image = "example.com/proxyv2:1.20.0"
	}))
	r.Settle()
	r.Expect(r.Plan("--deep"), converged)
	mesh.Upgrade(istio.DefaultRevision, istio.NewVersion)
	other.Upgrade(newProxy)

	stale := []string{"stale", "stale", "stale", "classic", "distroless", "gateway"}
	r.Expect(r.StartEvent(event("1", "mesh-upgraded", `{"mesh":"istio","version":"v`+istio.NewVersion+`"}`)).Wait(), converged, with("restarted", stale...)...)
	r.ExpectPatched(stale...)
	r.Same("stale", r.ProxyTags("store", "stale"), istio.NewVersion)
	r.Same("distroless", r.ProxyTags("store", "distroless"), istio.NewVersion+"-distroless")
	r.Expect(r.Run("--deep"), converged, "cart restarted")
	r.ExpectPatched("cart")
}

func TestWorkloadsFollowARevisionTag(t *testing.T) {
	r, mesh := newIstio(t, istio.Options{Revision: "old"})
	mesh.AddRevision("new", istio.OldVersion)
	mesh.SetTag("stable", "old")
	r.EditNamespace("store", testbed.Label("istio-injection", ""), testbed.IstioRevision("stable"))
	r.Namespace("direct", testbed.IstioRevision("old"))
	r.Deployment("store", "web")
	r.Deployment("direct", "left")
	r.Settle()
	mesh.SetTag("stable", "new")

	run := r.Run()
	r.Expect(run, converged, "web restarted")
	r.Same("revision", []string{r.Pods("store", "web")[0].Annotations["istio.io/rev"]}, "new")
	r.Same("retirable", run.Trust[0].RetirableRevisions)

	mesh.RemoveRevision("old")
	run = r.Run("--allow", "unmesh")
	r.Expect(run, incomplete, "left blocked unknown-revision")
	r.Contains(run.Workload("left").NextStep, "kubectl label namespace direct", "istio.io/rev=new")
	r.ExpectPatched("web")

	mesh.AddRevision("spare", istio.NewVersion)
	r.EditNamespace("direct", testbed.IstioRevision("new"))
	run = r.Run()
	r.Expect(run, converged, "left restarted")
	r.Same("retirable", run.Trust[0].RetirableRevisions, "spare")
	r.Same("retirable in a narrow pass", r.Plan("-n", "store").Trust[0].RetirableRevisions)

	r.Deployment("store", "waypoint", testbed.PodLabel("sidecar.istio.io/inject", "false"), testbed.PodAnnotation("istio.io/rev", "spare"),
		testbed.PodSpec(func(spec *corev1.PodSpec) { spec.Containers[0].Name = "istio-proxy" }))
	r.Same("retirable under a waypoint", r.Plan().Trust[0].RetirableRevisions)
}

func TestSidecarsLeaveForAmbientOnceZtunnelIsReady(t *testing.T) {
	r, mesh := newIstio(t, istio.Options{})
	r.Deployment("store", "web")
	r.Settle()
	r.EditNamespace("store", testbed.Label("istio-injection", ""), testbed.Label("istio.io/dataplane-mode", "ambient"))

	run := r.Run()
	r.Expect(run, incomplete, "web blocked unmesh")
	r.Contains(run.Workload("web").Detail, "ztunnel")
	r.ExpectPatched()

	mesh.InstallZtunnel()
	r.Expect(r.Run(), converged, "web restarted")
	r.Same("proxies", r.ProxyTags("store", "web"), "")
}

func TestAProxyConfigResourceChoosesTheVariant(t *testing.T) {
	r, mesh := newIstio(t, istio.Options{})
	r.Deployment("store", "web")
	r.Settle()
	mesh.SetProxyConfig("istio-system", "all", istio.ProxyConfig{Image: istio.Image{ImageType: "distroless"}})

	r.Expect(r.Run(), converged, "web restarted")
	r.Same("proxies", r.ProxyTags("store", "web"), istio.OldVersion+"-distroless")
}

func TestAnIstiodThatIsDownOrTrailsRestartsNothing(t *testing.T) {
	for name, failOpen := range map[string]bool{"fails open": true, "fails closed": false} {
		t.Run(name, func(t *testing.T) {
			r, mesh := newIstio(t, istio.Options{FailOpen: failOpen})
			r.StatefulSet("store", "db", testbed.ClaimTemplate("data"))
			r.Settle()
			mesh.Freeze()
			mesh.Upgrade(istio.DefaultRevision, istio.NewVersion)
			r.Expect(r.Run("--ready-timeout", "0"), incomplete, "db deferred mesh-not-ready")
			mesh.Thaw()
			mesh.Down()
			r.Expect(r.Run("--ready-timeout", "0"), incomplete, "db deferred mesh-not-ready")
			r.ExpectPatched()
			r.Same("proxies", r.ProxyTags("store", "db"), istio.OldVersion)

			mesh.Up()
			r.Expect(r.Run("--preflight", "required"), converged, "db restarted")
		})
	}
}

func TestDeepFindsIstiosChangedSettings(t *testing.T) {
	r, mesh := newIstio(t, istio.Options{})
	r.Deployment("store", "web")
	r.Settle()
	mesh.SetMeshConfig(istio.DefaultRevision, func(c *istio.MeshConfig) { c.DefaultConfig.Concurrency = new(int32(4)) })

	r.Expect(r.Run(), converged)
	run := r.Run("--deep")
	r.Expect(run, converged, "web restarted")
	r.Same("fields", run.Workload("web").Fields, "env.PROXY_CONFIG")
	r.Expect(r.Run("--deep"), converged)
}
