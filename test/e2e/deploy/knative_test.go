package deploy

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/remesh-dev/remesh/handlers"
	"github.com/remesh-dev/remesh/test/recorded"
)

// attributes are an event's, by name.
type attributes = map[string]string

// filter is the part of the CloudEvents Subscriptions API that the Triggers use. No Broker runs here.
type filter struct {
	Exact, Prefix, Suffix attributes
	All, Any              []filter
}

func (f filter) passes(e attributes) bool {
	holds := func(wanted attributes, test func(got, want string) bool) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(wanted)), func(name string) bool { return !test(e[name], wanted[name]) })
	}
	return holds(f.Exact, func(got, want string) bool { return got == want }) &&
		holds(f.Prefix, strings.HasPrefix) && holds(f.Suffix, strings.HasSuffix) &&
		!slices.ContainsFunc(f.All, func(g filter) bool { return !g.passes(e) }) &&
		(f.Any == nil || slices.ContainsFunc(f.Any, func(g filter) bool { return g.passes(e) }))
}

func deliveries(t *testing.T, m manifest, e attributes) (n int) {
	for _, trigger := range m.all("Trigger") {
		if (filter{All: field[[]filter](t, trigger, "spec", "filters")}).passes(e) {
			n++
		}
	}
	return n
}

const withBundleRepair = "resources: [../knative]\ncomponents: [../components/trust-bundle, ../components/knative-bundle-repair]"

func TestTriggersPassEachEventOnceAndNothingOfOurOwn(t *testing.T) {
	m := kustomize(t, overlay(t, withBundleRepair))
	from := func(source, change string) attributes {
		e := field[attributes](t, m[m.index("ApiServerSource", source)], "spec", "ceOverrides", "extensions")
		e["type"] = "dev.knative.apiserver.ref." + change
		return e
	}
	for want, events := range [][]attributes{
		0: {{"type": handlers.FinishedType}, {"type": "com.example.other"}, from("remesh-bundle", "add"), from("remesh-bundle", "update")},
		1: {
			{"type": "mesh-upgraded"}, {"type": "dev.remesh.mesh-upgraded"}, {"type": "trust-anchor-rotated"}, {"type": "a.trust-anchor-rotated"},
			{"type": "timer"}, {"type": "a.timer"}, {"type": "dev.knative.sources.ping"},
			from("remesh-mesh", "add"), from("remesh-mesh", "update"), from("remesh-bundle", "delete"),
		},
	} {
		for _, e := range events {
			if got := deliveries(t, m, e); got != want {
				t.Errorf("%v is delivered %d times, want %d", e, got, want)
			}
		}
	}
}

func selects(t *testing.T, selector metav1.LabelSelector, set map[string]string) bool {
	t.Helper()
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Matches(labels.Set(set))
}

func TestTheSourceWatchesTheMeshesConfigMapsAndNoOthers(t *testing.T) {
	m := kustomize(t, root+"deploy/knative")
	type resource struct{ Selector metav1.LabelSelector }
	resources := field[[]resource](t, m[m.index("ApiServerSource", "remesh-mesh")], "spec", "resources")
	watched := func(set map[string]string) bool {
		return slices.ContainsFunc(resources, func(r resource) bool { return selects(t, r.Selector, set) })
	}
	// The first is one of istiod's election ConfigMaps; the others are remesh's own.
	for _, set := range []map[string]string{nil, {"app.kubernetes.io/name": "remesh"}, {"remesh.dev/trust-bundle-copy": "true"}} {
		if watched(set) {
			t.Errorf("a ConfigMap labelled %v is watched", set)
		}
	}
	for _, name := range []string{
		"linkerd/control-plane/linkerd-config", "linkerd/control-plane/trust-roots-a", "istio/control-plane/configmap-istio",
		"istio/control-plane/configmap-istio-sidecar-injector-canary", "istio/control-plane/configmap-istio-ca-root-cert",
	} {
		if !watched(recorded.Load[corev1.ConfigMap](t, "mesh-data/"+name+".json").Labels) {
			t.Errorf("%s is not watched", name)
		}
	}
}

func TestTheSinkBindingReachesTheJobSinksJobs(t *testing.T) {
	m := kustomize(t, root+"deploy/knative")
	selector := field[metav1.LabelSelector](t, m.all("SinkBinding")[0], "spec", "subject", "selector")
	if job := field[metav1.ObjectMeta](t, m.all("JobSink")[0], "spec", "job", "metadata"); !selects(t, selector, job.Labels) {
		t.Errorf("%v does not select %v", selector, job.Labels)
	}
}
