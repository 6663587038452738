package testbed_test

import (
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

type linkerdCase struct {
	ControlPlane struct {
		LinkerdVersion, TrustBundle, Injector string
		Set                                   map[string]string
	}
	Namespace corev1.Namespace
	Template  corev1.PodTemplateSpec
	Pod       *corev1.Pod
}

func (c linkerdCase) options(t *testing.T) linkerd.Options {
	roots := recorded.Load[corev1.ConfigMap](t, "mesh-data/linkerd/control-plane/trust-roots-"+c.ControlPlane.TrustBundle+".json")
	return linkerd.Options{Version: c.ControlPlane.LinkerdVersion, Bundle: roots.Data["ca-bundle.crt"], Values: func(v *linkerd.Values) {
		for key, value := range c.ControlPlane.Set {
			switch key {
			case "cniEnabled":
				v.CNIEnabled = value == "true"
			case "identity.serviceAccountTokenProjection":
				v.Identity.ServiceAccountTokenProjection = value == "true"
			case "proxy.image.name":
				v.Proxy.Image.Name = value
			case "proxy.image.version":
				v.Proxy.Image.Version = value
			case "clusterNetworks": // Only shows in variables that are not simulated.
			default:
				t.Fatalf("the record sets %s, which this test does not know", key)
			}
		}
	}}
}

func TestLinkerdInjectsAsRecorded(t *testing.T) {
	for _, path := range records(t, "mesh-data/linkerd/cases/*.json") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			record := recorded.Load[linkerdCase](t, path)
			bed := newBed(t)
			mesh := bed.Linkerd(record.options(t))
			if record.ControlPlane.Injector == "stopped" {
				mesh.Down()
			}
			wantLikeRecord(t, replay(t, bed, record.Namespace, record.Template, record.Pod), record.Pod)
		})
	}
}

func TestLinkerdControlPlaneIsAsRecorded(t *testing.T) {
	const dir = "mesh-data/linkerd/control-plane/"
	record := recorded.Load[*corev1.Pod](t, dir+"injector-pod.json")
	roots := recorded.Load[corev1.ConfigMap](t, dir+"trust-roots-a.json")
	bed := newBed(t)
	mesh := bed.Linkerd(linkerd.Options{Bundle: roots.Data["ca-bundle.crt"]})
	wantWebhooksLikeRecord(t, bed, dir+"webhook.json")
	mesh.SetValues(func(v *linkerd.Values) { v.WebhookFailurePolicy = "Fail" })
	wantWebhooksLikeRecord(t, bed, dir+"webhook-ha.json")

	got := bed.Pods("linkerd", "linkerd-proxy-injector")[0]
	want(t, "init containers", layout(got.Spec.InitContainers), layout(record.Spec.InitContainers))
	want(t, "containers", layout(got.Spec.Containers), layout(record.Spec.Containers))
	want(t, "labels", marks(t, got.Labels), marks(t, record.Labels))
	for _, key := range []string{"linkerd.io/created-by", "linkerd.io/proxy-version", "linkerd.io/trust-root-sha256"} {
		want(t, key, got.Annotations[key], record.Annotations[key])
	}
	anchors := func(pod *corev1.Pod) string {
		for _, variable := range testbed.Proxy(pod).Env {
			if variable.Name == "LINKERD2_PROXY_IDENTITY_TRUST_ANCHORS" {
				return variable.String()
			}
		}
		return ""
	}
	want(t, "anchors", anchors(got), anchors(record))
}
