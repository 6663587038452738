package testbed_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// records lists the files that match a pattern inside the recorded data.
func records(t *testing.T, pattern string) []string {
	t.Helper()
	dir := recorded.Dir(t)
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no records match %s (%v)", pattern, err)
	}
	for i := range paths {
		paths[i] = strings.TrimPrefix(paths[i], dir+string(filepath.Separator))
	}
	return paths
}

// replay has a real controller create a pod from recorded inputs, under the recorded names.
func replay(t *testing.T, bed *testbed.Bed, namespace corev1.Namespace, template corev1.PodTemplateSpec, like *corev1.Pod) *corev1.Pod {
	t.Helper()
	bed.Must(kube.PutNamespace(t.Context(), bed.Client, &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: namespace.Name, Labels: namespace.Labels, Annotations: namespace.Annotations},
	}))
	bed.EditNamespace(namespace.Name)
	owner := kube.WorkloadOf(like)
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}
	if owner.Kind == "StatefulSet" {
		bed.StatefulSet(namespace.Name, owner.Name, testbed.Replicas(1),
			testbed.Edit(func(set *appsv1.StatefulSet) {
				set.Spec.Selector = selector
				set.Spec.Template = template
			}))
	} else {
		bed.Deployment(namespace.Name, owner.Name,
			testbed.Edit(func(d *appsv1.Deployment) {
				d.Spec.Selector = selector
				d.Spec.Template = template
			}))
	}
	bed.Eventually("a pod", func() bool { return len(bed.Pods(namespace.Name, owner.Name)) > 0 })
	return bed.Pods(namespace.Name, owner.Name)[0]
}

// wantLikeRecord compares the decision, placement, images and marks whole. The simulated proxy has
// fewer variables than the real one, but those it has must be right.
func wantLikeRecord(t *testing.T, got, record *corev1.Pod) {
	t.Helper()
	want(t, "init containers", layout(got.Spec.InitContainers), layout(record.Spec.InitContainers))
	want(t, "containers", layout(got.Spec.Containers), layout(record.Spec.Containers))
	want(t, "labels", marks(t, got.Labels), marks(t, record.Labels))
	want(t, "annotations", marks(t, got.Annotations), marks(t, record.Annotations))
	proxy := testbed.Proxy(got)
	realProxy := testbed.Proxy(record)
	if proxy == nil || realProxy == nil {
		return
	}
	want(t, "proxy arguments", fmt.Sprint(proxy.Args), fmt.Sprint(realProxy.Args))
	want(t, "proxy ports", fmt.Sprint(proxy.Ports), fmt.Sprint(realProxy.Ports))
	want(t, "proxy resources are equal", equality.Semantic.DeepEqual(proxy.Resources, realProxy.Resources), true)
	names := []string{"LINKERD2_PROXY_IDENTITY_TRUST_ANCHORS", "LINKERD2_PROXY_IDENTITY_LOCAL_NAME", "LINKERD2_PROXY_INGRESS_MODE", "CA_ADDR", "PROXY_CONFIG"}
	for _, variable := range proxy.Env {
		names = append(names, variable.Name)
	}
	for _, name := range names {
		want(t, name, kube.Env(proxy, name), kube.Env(realProxy, name))
	}
}

func layout(containers []corev1.Container) string {
	var parts []string
	for _, c := range containers {
		parts = append(parts, fmt.Sprintf("%s=%s native=%t", c.Name, c.Image, c.RestartPolicy != nil))
	}
	return strings.Join(parts, "; ")
}

// marks prints labels or annotations, without the values that differ from run to run and the list
// of Istio's volumes, of which only some are simulated.
func marks(t *testing.T, all map[string]string) string {
	t.Helper()
	kept := maps.Clone(all)
	for key, value := range kept {
		if slices.Contains([]string{"pod-template-hash", "controller-revision-hash", "proxy.istio.io/overrides"}, key) {
			kept[key] = "present"
		}
		if key == istio.StatusAnnotation {
			var status struct {
				InitContainers, Containers []string
				Revision                   string
			}
			if err := json.Unmarshal([]byte(value), &status); err != nil {
				t.Fatal(err)
			}
			kept[key] = fmt.Sprint(status)
		}
	}
	return fmt.Sprint(kept)
}

// wantWebhooksLikeRecord compares when the webhooks of a recorded configuration are called.
func wantWebhooksLikeRecord(t *testing.T, bed *testbed.Bed, path string) {
	t.Helper()
	record := recorded.Load[registrationv1.MutatingWebhookConfiguration](t, path)
	got, err := bed.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(t.Context(), record.Name, metav1.GetOptions{})
	bed.Must(err)
	describe := func(c *registrationv1.MutatingWebhookConfiguration) string {
		text := fmt.Sprintln(c.Labels["istio.io/rev"], c.Labels["istio.io/tag"], c.Labels["app"], c.Labels["linkerd.io/control-plane-ns"])
		for _, w := range c.Webhooks {
			text += fmt.Sprintln(w.Name, *w.FailurePolicy, *w.SideEffects, w.NamespaceSelector, w.ObjectSelector)
		}
		return text
	}
	want(t, record.Name, describe(got), describe(&record))
}
