package istio

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
)

const (
	injectKey      = "sidecar.istio.io/inject"
	namespaceLabel = "istio-injection"
	dataplaneLabel = "istio.io/dataplane-mode"
)

// ignored holds the namespaces in which istiod never injects.
var ignored = []string{"kube-system", "kube-public", "kube-node-lease", "local-path-storage"}

// Expect implements mesh.Mesh.
func (m *Mesh) Expect(ns *fleet.Namespace, t *fleet.Template) mesh.Expectation {
	own := t.Container(fleet.ProxyName(fleet.Istio))
	if status, marked := t.Annotations[fleet.IstioStatus]; marked && own != nil {
		return m.manual(ns, t, status, own)
	}
	e := m.injected(ns, t)
	switch {
	case e.Inject || e.Doubt != nil:
	case own != nil && own.Image == "auto":
		e.Doubt = &contract.Hold{
			Cause: contract.Unmesh, Detail: "a new pod would keep the image auto, which cannot run: " + e.Because,
			NextStep: "Enable injection for this gateway again.",
		}
	case cmp.Or(t.Labels[dataplaneLabel], ns.Labels[dataplaneLabel]) == "ambient":
		e.Explicit = m.noZtunnel == ""
		e.Because = "it is labelled for ambient mode"
		if !e.Explicit {
			e.Because += ", but " + m.noZtunnel
		}
	}
	return e
}

// manual measures a proxy that is written into the template against the revision that wrote it.
func (m *Mesh) manual(ns *fleet.Namespace, t *fleet.Template, status string, own *fleet.Container) mesh.Expectation {
	e := mesh.Expectation{
		Inject: true, Manual: true, Revision: fleet.IstioRevision(status), Because: "the template has an injected istio-proxy container",
		Version: mesh.ImageVersion(own.Image), VersionFrom: "the template's istio-proxy container",
	}
	r := m.revisions[e.Revision]
	if r == nil && len(m.revisions) > 0 {
		r = ordered(m.revisions)[0]
	}
	if r != nil && r.broken == "" {
		e.Version, e.VersionFrom = m.imageFor(r, ns, t)
	}
	return e
}

func (m *Mesh) injected(ns *fleet.Namespace, t *fleet.Template) mesh.Expectation {
	switch {
	case t.HostNetwork:
		return mesh.Expectation{Because: "the pod uses the host's network"}
	case slices.Contains(ignored, ns.Name):
		return mesh.Expectation{Because: "istiod never injects in " + ns.Name}
	case t.Labels[injectKey] == "false":
		return mesh.Expectation{Explicit: true, Because: "the template has the label " + injectKey + "=false"}
	case t.Labels[injectKey] != "true" && t.Annotations[injectKey] == "false":
		return mesh.Expectation{Explicit: true, Because: "the template has the annotation " + injectKey + "=false"}
	}
	asked, because := askedFor(ns, t)
	// Where several webhooks select a pod, each injects again, and the last one stands.
	for _, hook := range slices.Backward(m.webhooks) {
		if hook.Selects(ns, t) {
			if asked == "" {
				because = "the selectors of " + hook.Configuration + " take the pod"
			}
			return m.fromRevision(revisionOf(hook), ns, t, because)
		}
	}
	return m.unselected(asked, because, ns)
}

// askedFor returns the revision or tag that the labels name, whether or not it exists.
func askedFor(ns *fleet.Namespace, t *fleet.Template) (revision, because string) {
	if value, set := ns.Labels[namespaceLabel]; set {
		because = fmt.Sprintf("the namespace has %s=%s", namespaceLabel, value)
		if value == "enabled" {
			return defaultRevision, because
		}
		return "", because
	}
	if name := ns.Labels[RevisionLabel]; name != "" {
		return name, fmt.Sprintf("the namespace has %s=%s", RevisionLabel, name)
	}
	if name := t.Labels[RevisionLabel]; name != "" {
		return name, fmt.Sprintf("the template has %s=%s", RevisionLabel, name)
	}
	if t.Labels[injectKey] == "true" {
		return defaultRevision, "the template has the label " + injectKey + "=true"
	}
	return "", fmt.Sprintf("neither the namespace nor the template has the label %s, %s or %s", namespaceLabel, RevisionLabel, injectKey)
}

func (m *Mesh) unselected(asked, because string, ns *fleet.Namespace) mesh.Expectation {
	served := slices.ContainsFunc(m.webhooks, func(hook fleet.Webhook) bool {
		return cmp.Or(hook.Labels[tagLabel], revisionOf(hook)) == asked
	})
	e := mesh.Expectation{Because: because}
	switch {
	case asked == "":
		e.Explicit = ns.Labels[namespaceLabel] == "disabled"
	case served:
		e.Because += ", but the selectors of Istio's webhooks leave the pod out"
	case m.revisions[asked] != nil, len(m.webhooks) == 0:
		e.Doubt = mesh.NotReadyHold(fmt.Sprintf("%s, but Istio's revision %s has no webhook configuration", because, asked))
	default:
		e.Doubt = &contract.Hold{
			Cause: contract.UnknownRevision, Detail: fmt.Sprintf("%s, but Istio has no revision or tag %s", because, asked),
			NextStep: fmt.Sprintf("Name one that exists, such as: kubectl label namespace %s %s- %s=%s --overwrite",
				ns.Name, namespaceLabel, RevisionLabel, revisionOf(m.webhooks[0])),
		}
	}
	return e
}

func (m *Mesh) fromRevision(name string, ns *fleet.Namespace, t *fleet.Template, because string) mesh.Expectation {
	r := m.revisions[name]
	switch {
	case r == nil:
		return mesh.Expectation{Because: because, Doubt: mesh.NotReadyHold("ConfigMap " + injectorName + suffix(name) + " is missing")}
	case r.broken != "":
		return mesh.Expectation{Because: because, Doubt: mesh.NotReadyHold(r.broken)}
	}
	if refusal := r.policy.refusal(t); refusal != "" {
		return mesh.Expectation{Because: refusal}
	}
	e := mesh.Expectation{Inject: true, Revision: name, Because: because}
	if own := t.Container(fleet.ProxyName(fleet.Istio)); own != nil && own.Image != "auto" && own.Image != "" {
		e.Version = mesh.ImageVersion(own.Image)
		e.VersionFrom = "the template's istio-proxy container"
	} else {
		e.Version, e.VersionFrom = m.imageFor(r, ns, t)
	}
	return e
}

// refusal says why istiod would pass by a pod that its webhook received, or returns "".
func (p policy) refusal(t *fleet.Template) string {
	matches := func(s metav1.LabelSelector) bool {
		selector := fleet.Selector(&s)
		return !selector.Empty() && selector.Matches(labels.Set(t.Labels))
	}
	choice, labelled := t.Labels[injectKey]
	if !labelled {
		choice = t.Annotations[injectKey]
	}
	switch {
	case choice == "true":
	case slices.ContainsFunc(p.Never, matches):
		return "the pod matches the injector's neverInjectSelector"
	case slices.ContainsFunc(p.Always, matches):
	case p.Policy != "enabled":
		return "the injector's policy is not enabled"
	}
	return ""
}
