package mesh_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/mesh/istio"
)

func TestVersionsCompareWhatBothState(t *testing.T) {
	for _, c := range []struct {
		image, noted, want string
		same               bool
	}{
		{"cr.example/proxy:1.2", "", "1.2", true},
		{"mirror.example:5000/rewritten/proxy:1.2", "", "1.2", true},
		{"cr.example/proxy:1.2@sha256:aa", "", "1.2", true},
		{"cr.example/proxy:1.2", "", "1.2@sha256:aa", true},
		{"cr.example/proxy:1.2@sha256:aa", "", "1.2@sha256:bb", false},
		{"cr.example/proxy:1.20", "", "1.2", false},
		{"cr.example:5000/proxy", "", "1.2", false},
		{"cr.example/proxy@sha256:aa", "1.1", "1.2", false},
		{"cr.example/proxy@sha256:aa", "1.2", "1.2", true},
	} {
		if same := mesh.SameVersion(mesh.VersionOf(&fleet.Proxy{Image: c.image, Version: c.noted}), c.want); same != c.same {
			t.Errorf("%s (noted %q) is %s: %t", c.image, c.noted, c.want, same)
		}
	}
}

func istioWith(values, config, meshConfig string) *fleet.ControlPlane {
	name := func(name string) fleet.ObjectName { return fleet.ObjectName{Namespace: "istio-system", Name: name} }
	return &fleet.ControlPlane{
		Webhooks: []fleet.Webhook{{Name: "namespace.sidecar-injector.istio.io", Namespaces: labels.Everything(), Objects: labels.Everything()}},
		ConfigMaps: []*fleet.ConfigMap{
			{ObjectName: name("istio-sidecar-injector"), Data: map[string]string{"values": values, "config": config}},
			{ObjectName: name("istio"), Data: map[string]string{"mesh": meshConfig}},
		},
	}
}

func TestIstiodsPolicyIsAskedInOrder(t *testing.T) {
	const selectors = "neverInjectSelector: [{matchLabels: {never: x}}]\nalwaysInjectSelector: [{matchLabels: {always: x}}]\n"
	const key = "sidecar.istio.io/inject"
	for name, c := range map[string]struct {
		policy              string
		labels, annotations map[string]string
		inject              bool
	}{
		"the policy decides last":          {"disabled", nil, nil, false},
		"always beats the policy":          {"disabled", map[string]string{"always": "x"}, nil, true},
		"never beats always":               {"enabled", map[string]string{"always": "x", "never": "x"}, nil, false},
		"the annotation beats never":       {"enabled", map[string]string{"never": "x"}, map[string]string{key: "true"}, true},
		"the label beats the annotation":   {"disabled", map[string]string{key: "true"}, map[string]string{key: "false"}, true},
		"only a lower-case false opts out": {"enabled", nil, map[string]string{key: "False"}, true},
	} {
		m := istio.Discover(istioWith(`{"global":{"tag":"1.0"}}`, selectors+"policy: "+c.policy, ""), nil)
		if e := m.Expect(&fleet.Namespace{Name: "shop"}, &fleet.Template{Labels: c.labels, Annotations: c.annotations}); e.Inject != c.inject {
			t.Errorf("%s: %+v", name, e)
		}
	}
}

func TestIstiosVariantComesFromTheNearestSource(t *testing.T) {
	proxyConfig := func(namespace, variant, selector string) fleet.ProxyConfig {
		return *decode[fleet.ProxyConfig](t, []byte(`{"metadata":{"namespace":"`+namespace+`"},"spec":{`+selector+`"image":{"imageType":"`+variant+`"}}}`))
	}
	cp := istioWith(`{"global":{"tag":"1.0-debug","variant":"values"}}`, "policy: enabled", "")
	template := &fleet.Template{Labels: map[string]string{"app": "web"}, Annotations: map[string]string{}}
	var got []string
	for _, add := range []func(){
		func() {},
		func() {
			cp.ConfigMaps[1].Data["mesh"] = "rootNamespace: root\ndefaultConfig: {image: {imageType: mesh}}"
		},
		func() { cp.ProxyConfigs = append(cp.ProxyConfigs, proxyConfig("root", "root", "")) },
		func() { cp.ProxyConfigs = append(cp.ProxyConfigs, proxyConfig("shop", "namespace", "")) },
		func() { template.Annotations["proxy.istio.io/config"] = "image: {imageType: config}" },
		func() {
			cp.ProxyConfigs = append(cp.ProxyConfigs, proxyConfig("shop", "workload", `"selector":{"matchLabels":{"app":"web"}},`))
		},
		func() { template.Annotations["sidecar.istio.io/proxyImageType"] = "default" },
		func() {
			cp.ConfigMaps[0].Data["values"] = `{"global":{"tag":1.5,"proxy":{"image":"own/proxy:global"}}}`
		},
		func() { template.Annotations["sidecar.istio.io/proxyImage"] = "own/proxy:pin" },
		func() { template.Containers = []fleet.Container{{Name: "istio-proxy", Image: "own/proxy:template"}} },
	} {
		add()
		got = append(got, istio.Discover(cp, nil).Expect(&fleet.Namespace{Name: "shop"}, template).Version)
	}
	want := []string{"1.0-values", "1.0-mesh", "1.0-root", "1.0-namespace", "1.0-config", "1.0-workload", "1.0", "global", "pin", "template"}
	if !slices.Equal(got, want) {
		t.Errorf("versions\n got  %v\n want %v", got, want)
	}
}

func TestAGatewayThatWouldKeepTheImageAutoIsNeverRestarted(t *testing.T) {
	m := istio.Discover(istioWith(`{"global":{"tag":"1.0"}}`, "policy: enabled", ""), nil)
	gateway := &fleet.Template{Labels: map[string]string{"sidecar.istio.io/inject": "false"}, Containers: []fleet.Container{{Name: "istio-proxy", Image: "auto"}}}
	if e := m.Expect(&fleet.Namespace{Name: "edge"}, gateway); e.Doubt == nil {
		t.Errorf("expectation: %+v", e)
	}
}
