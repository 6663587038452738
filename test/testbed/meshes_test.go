package testbed_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func dryRun(t *testing.T, bed *testbed.Bed, pod *corev1.Pod) (*corev1.Pod, error) {
	return bed.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

// nextTag is the proxy tag that a new pod in "shop" would get: "" for none, or "refused".
func nextTag(t *testing.T, bed *testbed.Bed, options ...testbed.Option) string {
	t.Helper()
	pod, err := dryRun(t, bed, testbed.Pod("shop", "probe", options...))
	if apierrors.IsInternalError(err) {
		return "refused"
	}
	bed.Must(err)
	return testbed.ProxyTag(pod)
}

func configMap(t *testing.T, bed *testbed.Bed, namespace, name string) map[string]string {
	t.Helper()
	got, err := bed.Client.CoreV1().ConfigMaps(namespace).Get(t.Context(), name, metav1.GetOptions{})
	bed.Must(kube.IgnoreNotFound(err))
	return got.Data
}

func TestLinkerdControls(t *testing.T) {
	bed := newBed(t)
	mesh := bed.Linkerd(linkerd.Options{Namespace: "mesh"})
	bed.Namespace("shop", testbed.LinkerdEnabled())
	mesh.Freeze()
	mesh.Upgrade(linkerd.NewVersion)
	want(t, "control plane", fmt.Sprint(bed.ProxyTags("mesh", "linkerd-identity")), "["+linkerd.NewVersion+"]")
	want(t, "frozen", nextTag(t, bed), linkerd.OldVersion)
	mesh.Thaw()
	want(t, "thawed", nextTag(t, bed), linkerd.NewVersion)

	var requests atomic.Int32
	mesh.OnAdmission(func(admission.Request) { requests.Add(1); mesh.Down() })
	want(t, "down, failing open", nextTag(t, bed), "")
	want(t, "requests seen", requests.Load(), 1)
	mesh.OnAdmission(nil)
	mesh.SetValues(func(v *linkerd.Values) { v.WebhookFailurePolicy = "Fail" })
	want(t, "down, failing closed", nextTag(t, bed), "refused")

	mesh.Up()
	mesh.InjectDryRunsOnly(true)
	bed.Pod("shop", "real")
	want(t, "dry run", nextTag(t, bed), linkerd.NewVersion)
	want(t, "real pod", testbed.ProxyTag(bed.Pods("shop", "real")[0]), "")

	bed.EditNamespace("shop", testbed.Annotation("config.linkerd.io/proxy-log-level", "debug"), testbed.Annotation("config.linkerd.io/proxy-cpu-request", "50m"))
	pod, err := dryRun(t, bed, testbed.Pod("shop", "probe"))
	bed.Must(err)
	want(t, "log level", strings.HasPrefix(kube.Env(testbed.Proxy(pod), "LINKERD2_PROXY_LOG"), "debug,"), true)
	want(t, "CPU request", testbed.Proxy(pod).Resources.Requests.Cpu().String(), "50m")
}

func TestLinkerdWritesEventsUnlessADryRunHasOnlyAFixedName(t *testing.T) {
	bed := newBed(t)
	bed.Linkerd(linkerd.Options{})
	bed.Namespace("shop", testbed.LinkerdEnabled())
	bed.Deployment("shop", "web")
	bed.Settle("shop")
	for count, edit := range []func(*corev1.Pod){
		func(*corev1.Pod) {},
		func(pod *corev1.Pod) {
			pod.Name = ""
			pod.GenerateName = "probe-"
		},
		func(pod *corev1.Pod) { pod.OwnerReferences = bed.Pods("shop", "web")[0].OwnerReferences },
	} {
		want(t, "tag", nextTag(t, bed, testbed.Edit(edit)), linkerd.OldVersion)
		events, err := bed.Client.CoreV1().Events("shop").List(t.Context(), metav1.ListOptions{FieldSelector: "reason=Injected"})
		bed.Must(err)
		want(t, "events", len(events.Items), count)
	}
}

func TestLinkerdUnderCertManagerKeepsCertificatesOutOfItsConfig(t *testing.T) {
	bed := newBed(t)
	mesh := bed.Linkerd(linkerd.Options{CertManager: true})
	renewed := mesh.Issuer().Root().NewIssuer()
	mesh.SetIssuer(renewed)
	values := configMap(t, bed, "linkerd", linkerd.ConfigName)["values"]
	want(t, "a certificate in the values", strings.Contains(values, "CERTIFICATE"), false)
	want(t, "externalCA in the values", strings.Contains(values, "externalCA: true"), true)
	secret, err := bed.Client.CoreV1().Secrets("linkerd").Get(t.Context(), linkerd.IssuerName, metav1.GetOptions{})
	bed.Must(err)
	want(t, "the Secret's issuer", string(secret.Data["tls.crt"]), renewed.PEM())
	want(t, "the signer", mesh.Signer(), renewed)
}

func TestIstioControls(t *testing.T) {
	bed := newBed(t)
	mesh := bed.Istio(istio.Options{})
	bed.Namespace("shop", testbed.IstioEnabled())
	mesh.Freeze()
	mesh.Upgrade(istio.DefaultRevision, istio.NewVersion)
	want(t, "frozen", nextTag(t, bed), istio.OldVersion)
	mesh.Thaw()
	want(t, "thawed", nextTag(t, bed), istio.NewVersion)

	mesh.AddRevision("next", "1.30.0")
	mesh.Down("next")
	want(t, "another revision is down", nextTag(t, bed), istio.NewVersion)
	mesh.SetTag("default", "next")
	want(t, "down", nextTag(t, bed), "refused")
	mesh.Up()
	want(t, "the default tag", nextTag(t, bed), "1.30.0")

	mesh.SetValues("next", func(v *istio.Values) { v.Global.Variant = "distroless" })
	want(t, "variant", nextTag(t, bed), "1.30.0-distroless")
	want(t, "a pod's own variant", nextTag(t, bed, testbed.PodAnnotation("proxy.istio.io/config", "image: {imageType: debug}")), "1.30.0-debug")
	mesh.SetInjectorConfig("next", func(c *istio.InjectorConfig) { c.Policy = "disabled" })
	want(t, "policy disabled", nextTag(t, bed), "")
	want(t, "a gateway opts in", nextTag(t, bed, testbed.IstioGateway()), "1.30.0-distroless")

	mesh.RemoveRevision("next")
	want(t, "a tag without its revision", nextTag(t, bed), "refused")
	mesh.RemoveTag("default")
	want(t, "no webhook", nextTag(t, bed), "")
	mesh.InstallZtunnel()
	want(t, "ztunnels", len(bed.Pods("istio-system", "ztunnel")), 3)
}

func TestIstioFailsOpenAndSpreadsItsRoots(t *testing.T) {
	bed := newBed(t)
	mesh := bed.Istio(istio.Options{Namespace: "mesh", FailOpen: true})
	bed.Namespace("shop", testbed.IstioEnabled())
	mesh.Down()
	want(t, "down", nextTag(t, bed), "")
	roots := func(namespace string) string { return configMap(t, bed, namespace, istio.RootsName)["root-cert.pem"] }
	bed.Eventually("the roots in a new namespace", func() bool { return roots("shop") == mesh.Root.PEM() })
	both := pki.Bundle(mesh.Root, pki.NewRoot())
	mesh.SetRoots(both)
	want(t, "roots", roots("shop")+roots("mesh"), both+both)
}
