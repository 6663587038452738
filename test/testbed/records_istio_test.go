package testbed_test

import (
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/istio"
)

type istioRecord struct {
	Namespace          corev1.Namespace
	Template           corev1.PodTemplateSpec
	Pod, Before, After *corev1.Pod
}

// recordedIstio installs the revisions and the tag that the records were made with.
func recordedIstio(bed *testbed.Bed) *testbed.Istio {
	mesh := bed.Istio(istio.Options{Version: "1.29.5"})
	mesh.AddRevision("canary", "1.29.6")
	mesh.SetTag("stable", istio.DefaultRevision)
	return mesh
}

func TestIstioInjectsAsRecorded(t *testing.T) {
	paths := records(t, "mesh-data/istio/cases/*.json")
	bed := newBed(t)
	recordedIstio(bed)
	for _, path := range records(t, "mesh-data/istio/control-plane/webhook-*.json") {
		wantWebhooksLikeRecord(t, bed, path)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			record := recorded.Load[istioRecord](t, path)
			wantLikeRecord(t, replay(t, bed.For(t), record.Namespace, record.Template, record.Pod), record.Pod)
		})
	}
}

var istioChanges = map[string]func(*testbed.Bed, *testbed.Istio){
	"proxy-tag.json":          func(_ *testbed.Bed, m *testbed.Istio) { m.Upgrade(istio.DefaultRevision, "1.29.6") },
	"revision-tag-moved.json": func(_ *testbed.Bed, m *testbed.Istio) { m.SetTag("stable", "canary") },
	"old-node-joins.json":     func(b *testbed.Bed, _ *testbed.Istio) { b.AddNode("node-old", "v1.32.4") },
	"mesh-proxy-config.json": func(_ *testbed.Bed, m *testbed.Istio) {
		m.SetMeshConfig(istio.DefaultRevision, func(c *istio.MeshConfig) {
			c.DefaultConfig.Concurrency = new(int32(4))
			c.DefaultConfig.ProxyMetadata = map[string]string{"ISTIO_META_DNS_CAPTURE": "true"}
		})
	},
	"proxyconfig-resource.json": func(_ *testbed.Bed, m *testbed.Istio) {
		m.SetProxyConfig("istio-system", "mesh", istio.ProxyConfig{Image: istio.Image{ImageType: "distroless"}})
	},
	"cni-enabled.json": func(_ *testbed.Bed, m *testbed.Istio) {
		m.SetValues(istio.DefaultRevision, func(v *istio.Values) { v.Pilot.CNI.Enabled = true })
	},
	"sidecar-to-ambient.json": func(b *testbed.Bed, _ *testbed.Istio) {
		b.EditNamespace("migrating", testbed.Label("istio-injection", ""), testbed.Label("istio.io/dataplane-mode", "ambient"))
	},
}

func TestIstioChangesAsRecorded(t *testing.T) {
	for _, path := range records(t, "mesh-data/istio/changes/*.json") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			record := recorded.Load[istioRecord](t, path)
			change := istioChanges[filepath.Base(path)]
			if change == nil {
				t.Fatal("this test does not know how to make that change")
			}
			bed := newBed(t)
			mesh := recordedIstio(bed)
			before := replay(t, bed, record.Namespace, record.Template, record.Before)
			wantLikeRecord(t, before, record.Before)

			change(bed, mesh)
			pods := bed.Client.CoreV1().Pods(before.Namespace)
			bed.Must(pods.Delete(t.Context(), before.Name, metav1.DeleteOptions{}))
			var after *corev1.Pod
			bed.Eventually("a replacement", func() bool {
				list, err := pods.List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=" + before.Name})
				bed.Must(err)
				if len(list.Items) > 0 {
					after = &list.Items[0]
				}
				return after != nil
			})
			wantLikeRecord(t, after, record.After)
		})
	}
}

func TestIstioAnswersDryRunsAsRecorded(t *testing.T) {
	for _, name := range []string{"unchanged", "statefulset"} {
		t.Run(name, func(t *testing.T) {
			record := recorded.Load[struct{ Request, Response *corev1.Pod }](t, "mesh-data/istio/dry-run/"+name+".json")
			bed := newBed(t)
			bed.Istio(istio.Options{})
			bed.Namespace(record.Response.Namespace, testbed.IstioEnabled())
			record.Request.Namespace = record.Response.Namespace
			got, err := dryRun(t, bed, record.Request)
			bed.Must(err)
			wantLikeRecord(t, got, record.Response)
		})
	}
}
