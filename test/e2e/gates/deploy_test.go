package gates

import (
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/test/testbed"
)

const (
	deployDir = "../../../deploy"
	home      = "remesh-system"
	account   = "remesh-webhook"
)

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(stdout)
}

// kustomized renders the base with the webhook, as a user's overlay would.
func kustomized(t *testing.T, bed *testbed.Bed) string {
	t.Helper()
	dir := t.TempDir()
	bed.Must(os.CopyFS(dir, os.DirFS(deployDir)))
	bed.Must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [base]\ncomponents: [components/webhook]\nsortOptions: {order: fifo}"), 0o600))
	return output(t, bed.Kubectl, "kustomize", dir)
}

func charted(t *testing.T, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("skipped: this test needs helm, which is not on PATH")
	}
	return output(t, "helm", append([]string{"template", "remesh", deployDir + "/helm", "--namespace", home, "--kube-version", "1.30.0"}, args...)...)
}

// webhookObjects returns those objects of a manifest that belong to the webhook, by kind and name.
func webhookObjects(t *testing.T, manifest string) map[string]*unstructured.Unstructured {
	t.Helper()
	found := map[string]*unstructured.Unstructured{}
	for documents := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096); ; {
		o := &unstructured.Unstructured{}
		if err := documents.Decode(&o.Object); errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		if strings.HasPrefix(o.GetName(), account) {
			found[o.GetKind()+" "+o.GetName()] = o
		}
	}
}

func TestTheComponentAndTheChartShipTheSameWebhook(t *testing.T) {
	bed := testbed.New(t)
	component := kustomized(t, bed)
	bed.Apply(shipped(t, "base/namespace.yaml") + standInCRD("cert-manager.io", "v1", "Issuer") + standInCRD("cert-manager.io", "v1", "Certificate"))
	// The namespace is restricted, so a template that broke Pod Security would never have its pods.
	install := func(objects map[string]*unstructured.Unstructured) *appsv1.Deployment {
		// Backward, the account comes before the Deployment that needs it.
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(objects))) {
			text, err := yaml.Marshal(objects[name])
			bed.Must(err)
			bed.Apply(string(text))
		}
		bed.Settle(home)
		d, err := bed.Client.AppsV1().Deployments(home).Get(t.Context(), account, metav1.GetOptions{})
		bed.Must(err)
		return d
	}
	want := webhookObjects(t, component)
	first := install(want)

	if off := webhookObjects(t, charted(t)); len(off) > 0 {
		t.Errorf("the chart has the webhook unasked: %v", off)
	}
	got := webhookObjects(t, charted(t, "--set", "webhook.enabled=true,settings.READINESS_GATES=a/b=c/d"))
	second := install(got)
	if len(got) != len(want) {
		t.Errorf("the chart has %d objects, and the component %d", len(got), len(want))
	}
	for name, o := range got {
		o.SetLabels(nil)
		if o.GetKind() != "Deployment" && !equality.Semantic.DeepEqual(o, want[name]) {
			t.Errorf("%s differs:\nchart:     %v\ncomponent: %v", name, o, want[name])
		}
	}
	// Only the way in which they pass the settings may differ.
	a := first.Spec.Template.Spec
	b := second.Spec.Template.Spec
	if !slices.Contains(b.Containers[0].Env, corev1.EnvVar{Name: "REMESH_READINESS_GATES", Value: "a/b=c/d"}) {
		t.Errorf("the chart's webhook has the settings %v", b.Containers[0].Env)
	}
	a.Containers[0].EnvFrom = nil
	a.Containers[0].Env = b.Containers[0].Env
	a.Containers[0].Image = b.Containers[0].Image
	if !equality.Semantic.DeepEqual(a, b) {
		t.Errorf("the pods differ:\nchart:     %v\ncomponent: %v", b, a)
	}
}

func shipped(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(deployDir, path))
	if err != nil {
		t.Fatal(err)
	}
	return "---\n" + string(text)
}
