package istio

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
)

const (
	imageAnnotation   = "sidecar.istio.io/proxyImage"
	variantAnnotation = "sidecar.istio.io/proxyImageType"
	configAnnotation  = "proxy.istio.io/config"
)

func (m *Mesh) imageFor(r *revision, ns *fleet.Namespace, t *fleet.Template) (version, from string) {
	if pin := t.Annotations[imageAnnotation]; strings.Contains(pin, "/") {
		return mesh.ImageVersion(pin), "the template's " + imageAnnotation
	}
	return r.version(m.variantFor(r, ns, t)), "ConfigMap " + injectorName + suffix(r.name)
}

func (m *Mesh) variantFor(r *revision, ns *fleet.Namespace, t *fleet.Template) string {
	if variant, set := t.Annotations[variantAnnotation]; set {
		return variant
	}
	var annotated proxySettings
	if text := t.Annotations[configAnnotation]; text != "" && yaml.Unmarshal([]byte(text), &annotated) != nil {
		// istiod refuses such a pod, and the dry run says so in its words.
		annotated = proxySettings{}
	}
	image := cmp.Or(
		m.proxyConfig(ns.Name, t.Labels, true), annotated.Image, m.proxyConfig(ns.Name, nil, false),
		m.proxyConfig(cmp.Or(r.meshConfig.RootNamespace, r.namespace), nil, false),
	)
	if image != nil {
		return image.ImageType
	}
	return r.variant()
}

// proxyConfig returns the image of the namespace's ProxyConfig: the one that selects the labels, or the one without a selector.
func (m *Mesh) proxyConfig(namespace string, set map[string]string, selective bool) *fleet.ProxyImage {
	for i := range m.proxyConfigs {
		c := &m.proxyConfigs[i]
		selector := c.Spec.Selector
		if c.Namespace != namespace || selective != (selector != nil && len(selector.MatchLabels) > 0) {
			continue
		}
		if !selective || labels.SelectorFromSet(selector.MatchLabels).Matches(labels.Set(set)) {
			return c.Spec.Image
		}
	}
	return nil
}
