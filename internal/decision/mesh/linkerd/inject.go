package linkerd

import (
	"fmt"
	"strings"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
)

const (
	injectAnnotation  = "linkerd.io/inject"
	versionAnnotation = "config.linkerd.io/proxy-version"
	webhooksLabel     = "config.linkerd.io/admission-webhooks"
)

// Expect implements mesh.Mesh.
func (m *Mesh) Expect(ns *fleet.Namespace, t *fleet.Template) mesh.Expectation {
	if hasOwnProxy(t) {
		return m.manual(ns, t)
	}
	e := intent(ns, t)
	if !e.Inject {
		return e
	}
	if obstacle := m.obstacle(ns, t); obstacle != "" {
		return mesh.Expectation{Because: obstacle, Explicit: ns.Labels[webhooksLabel] == "disabled"}
	}
	if m.broken != "" {
		return mesh.Expectation{Because: m.broken, Doubt: mesh.NotReadyHold(m.broken)}
	}
	e.Anchors = m.certificates.Bundle
	e.Version, e.VersionFrom = m.versionFor(ns, t)
	return e
}

// hasOwnProxy tells a proxy that was written into the template from a container that only has its name.
func hasOwnProxy(t *fleet.Template) bool {
	marked := t.Anchors != nil || t.Annotations["linkerd.io/proxy-version"] != "" || t.Labels[namespaceLabel] != ""
	return marked && t.Container(fleet.ProxyName(fleet.Linkerd)) != nil
}

func (m *Mesh) manual(ns *fleet.Namespace, t *fleet.Template) mesh.Expectation {
	e := mesh.Expectation{
		Inject: true, Manual: true, Anchors: m.certificates.Bundle, Because: "the template has a linkerd-proxy container",
		ControlPlane: t.Labels[fleet.LinkerdComponent] != "",
	}
	e.Version, e.VersionFrom = m.versionFor(ns, t)
	return e
}

func intent(ns *fleet.Namespace, t *fleet.Template) mesh.Expectation {
	own := t.Annotations[injectAnnotation]
	inherited := ns.Annotations[injectAnnotation]
	where := "template"
	value := own
	// The injector refuses an unknown value on the namespace even where the template overrides it.
	if own == "" || own != "disabled" && !known(inherited) {
		where = "namespace"
		value = inherited
	}
	if value == "" {
		return mesh.Expectation{Because: "neither the template nor the namespace has the annotation " + injectAnnotation}
	}
	because := fmt.Sprintf("the %s has %s=%q", where, injectAnnotation, value)
	if !known(value) {
		because += ", which is not enabled, ingress or disabled"
	}
	return mesh.Expectation{Inject: value == "enabled" || value == "ingress", Explicit: value == "disabled", Because: because}
}

func known(value string) bool {
	return value == "" || value == "enabled" || value == "ingress" || value == "disabled"
}

func (m *Mesh) obstacle(ns *fleet.Namespace, t *fleet.Template) string {
	projection := m.values.Identity.TokenProjection
	switch {
	case m.webhook != nil && !m.webhook.Selects(ns, t), m.webhook == nil && ns.Labels[webhooksLabel] == "disabled":
		return "the selectors of Linkerd's webhook leave the pod out"
	case t.HostNetwork:
		return "the pod uses the host's network"
	case t.NoToken && projection != nil && !*projection:
		return "the pod mounts no service-account token, and token projection is off"
	}
	for _, c := range t.Containers {
		if isSidecar(c) {
			return "the template has a sidecar already, container " + c.Name
		}
	}
	return ""
}

// isSidecar knows the names and stock images that make the injector pass a pod by.
func isSidecar(c fleet.Container) bool {
	name, _, _ := strings.Cut(c.Image, ":")
	if c.Init {
		return c.Name == "linkerd-init" || c.Name == "istio-init" || name == "cr.l5d.io/linkerd/proxy-init" || name == "gcr.io/istio-release/proxy_init"
	}
	return c.Name == "linkerd-proxy" || c.Name == "istio-proxy" || name == "cr.l5d.io/linkerd/proxy" || name == "gcr.io/istio-release/proxyv2"
}

func (m *Mesh) versionFor(ns *fleet.Namespace, t *fleet.Template) (version, from string) {
	if pin := t.Annotations[versionAnnotation]; pin != "" {
		return pin, "the template's " + versionAnnotation
	}
	if pin := ns.Annotations[versionAnnotation]; pin != "" {
		return pin, "the namespace's " + versionAnnotation
	}
	return m.version(), "ConfigMap " + ConfigName
}
