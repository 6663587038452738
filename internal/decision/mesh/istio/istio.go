// Package istio discovers Istio's revisions from the cluster's objects and applies its injection rules.
package istio

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// The marks that Istio is discovered by.
const (
	RevisionLabel   = "istio.io/rev"
	tagLabel        = "istio.io/tag"
	defaultRevision = "default"
	injectorName    = "istio-sidecar-injector"
	webhookSuffix   = "sidecar-injector.istio.io"
)

// Mesh is Istio as one reading of the cluster shows it.
type Mesh struct {
	// webhooks are in the order in which the API server calls them.
	webhooks     []fleet.Webhook
	revisions    map[string]*revision
	proxyConfigs []fleet.ProxyConfig
	// noZtunnel says why ambient mode cannot take over from a sidecar.
	noZtunnel    string
	certificates mesh.Certificates
	warnings     []string
}

// Roots names the ConfigMap of roots in each namespace that holds a control plane, the default revision's first.
func Roots(cp *fleet.ControlPlane) []fleet.ObjectName {
	return lo.Uniq(lo.Map(ordered(readRevisions(cp)), func(r *revision, _ int) fleet.ObjectName { return r.roots() }))
}

// Discover reads Istio from the control plane's objects.
func Discover(cp *fleet.ControlPlane, namespaces map[string]*fleet.Namespace) *Mesh {
	m := &Mesh{revisions: readRevisions(cp), proxyConfigs: slices.Clone(cp.ProxyConfigs), noZtunnel: ztunnel(cp)}
	m.webhooks = lo.Filter(cp.Webhooks, func(hook fleet.Webhook, _ int) bool { return strings.HasSuffix(hook.Name, webhookSuffix) })
	slices.SortStableFunc(m.webhooks, func(a, b fleet.Webhook) int { return cmp.Compare(a.Configuration, b.Configuration) })
	// Of several ProxyConfigs that apply, istiod takes the oldest.
	slices.SortStableFunc(m.proxyConfigs, func(a, b fleet.ProxyConfig) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, r := range ordered(m.revisions) {
		r.notReady = cmp.Or(r.broken, m.missingWebhook(r.name), mesh.Foundation(cp, namespaces[r.namespace], "istio.io"), r.istiod(cp))
		if roots := cp.ConfigMap(r.namespace, r.roots().Name); roots != nil && m.certificates.Bundle == nil {
			m.certificates = mesh.CertificatesIn(roots, "root-cert.pem")
			m.certificates.LeafLifetime = 24 * time.Hour
		}
	}
	if len(m.revisions) > 0 && m.certificates.Bundle == nil {
		m.warnings = append(m.warnings, "ConfigMap "+ordered(m.revisions)[0].roots().String()+" is missing, so changes to Istio's roots go unseen")
	}
	return m
}

func revisionOf(hook fleet.Webhook) string {
	return cmp.Or(hook.Labels[RevisionLabel], defaultRevision)
}

func (m *Mesh) missingWebhook(revision string) string {
	if slices.ContainsFunc(m.webhooks, func(hook fleet.Webhook) bool { return revisionOf(hook) == revision }) {
		return ""
	}
	return "Istio's revision " + revision + " has no webhook configuration"
}

func ordered(revisions map[string]*revision) []*revision {
	return slices.SortedFunc(maps.Values(revisions), func(a, b *revision) int {
		key := func(r *revision) string { return strings.TrimPrefix(r.name, defaultRevision) }
		return cmp.Compare(key(a), key(b))
	})
}

func ztunnel(cp *fleet.ControlPlane) string {
	for _, w := range cp.Workloads {
		if w.Kind == fleet.DaemonSet && w.Template.Labels["app"] == "ztunnel" {
			return mesh.RolledOut(w)
		}
	}
	return "ztunnel is not installed"
}

// Name implements mesh.Mesh.
func (m *Mesh) Name() fleet.Mesh { return fleet.Istio }

// Installs implements mesh.Mesh.
func (m *Mesh) Installs() (installs []contract.Mesh) {
	for _, r := range ordered(m.revisions) {
		install := contract.Mesh{
			Mesh: string(fleet.Istio), Namespace: r.namespace, Revision: r.name, Version: r.version(r.variant()), NotReady: r.notReady,
		}
		for _, hook := range m.webhooks {
			if tag := hook.Labels[tagLabel]; tag != "" && revisionOf(hook) == r.name && !slices.Contains(install.Tags, tag) {
				install.Tags = append(install.Tags, tag)
			}
		}
		installs = append(installs, install)
	}
	return installs
}

// NotReady implements mesh.Mesh. A pod that leaves the mesh has no revision, and waits for nothing.
func (m *Mesh) NotReady(revision string) string {
	if r := m.revisions[revision]; r != nil {
		return r.notReady
	}
	return ""
}

// Certificates implements mesh.Mesh.
func (m *Mesh) Certificates() mesh.Certificates { return m.certificates }

// Assess implements mesh.Mesh.
func (m *Mesh) Assess(s trust.Situation) trust.Verdict { return trust.AssessIstio(s) }

// Warnings implements mesh.Mesh.
func (m *Mesh) Warnings() []string { return m.warnings }
