// Package linkerd discovers Linkerd from the cluster's objects and applies its injection rules.
package linkerd

import (
	"cmp"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// The objects that Linkerd is discovered from.
const (
	ConfigName     = "linkerd-config"
	RootsName      = "linkerd-identity-trust-roots"
	IssuerName     = "linkerd-identity-issuer"
	webhookName    = "linkerd-proxy-injector.linkerd.io"
	namespaceLabel = "linkerd.io/control-plane-ns"
)

// values is the part of the chart's values that remesh reads.
type values struct {
	LinkerdVersion string `json:"linkerdVersion"`
	Proxy          struct {
		Image struct {
			Version string `json:"version"`
		} `json:"image"`
	} `json:"proxy"`
	Identity struct {
		TokenProjection *bool `json:"serviceAccountTokenProjection"`
		Issuer          struct {
			Lifetime string `json:"issuanceLifetime"`
			Scheme   string `json:"scheme"`
			TLS      struct {
				Certificate string `json:"crtPEM"`
			} `json:"tls"`
		} `json:"issuer"`
	} `json:"identity"`
}

// Mesh is Linkerd as one reading of the cluster shows it.
type Mesh struct {
	// namespace is empty if Linkerd is not installed.
	namespace    string
	webhook      *fleet.Webhook
	values       values
	certificates mesh.Certificates
	// broken says why no expectation can be trusted; notReady, why restarts must wait.
	broken, notReady string
	warnings         []string
}

// Namespace returns where the control plane is installed, or "".
func Namespace(cp *fleet.ControlPlane) string {
	if hook := injector(cp); hook != nil && hook.Labels[namespaceLabel] != "" {
		return hook.Labels[namespaceLabel]
	}
	for _, c := range cp.ConfigMaps {
		if c.Name == ConfigName {
			return c.Namespace
		}
	}
	return ""
}

func injector(cp *fleet.ControlPlane) *fleet.Webhook {
	if i := slices.IndexFunc(cp.Webhooks, func(w fleet.Webhook) bool { return w.Name == webhookName }); i >= 0 {
		return &cp.Webhooks[i]
	}
	return nil
}

// Discover reads Linkerd from the control plane's objects.
func Discover(cp *fleet.ControlPlane, namespaces map[string]*fleet.Namespace) *Mesh {
	m := &Mesh{namespace: Namespace(cp), webhook: injector(cp)}
	if m.namespace == "" {
		m.broken = "Linkerd is not installed"
		m.notReady = "Linkerd is not installed"
		return m
	}
	m.broken = m.readValues(cp.ConfigMap(m.namespace, ConfigName))
	if m.webhook == nil {
		m.broken = "Linkerd's injector has no webhook configuration"
	}
	m.readCertificates(cp)
	m.notReady = cmp.Or(m.broken, mesh.Foundation(cp, namespaces[m.namespace], "linkerd.io"), m.components(cp))
	return m
}

func (m *Mesh) readValues(config *fleet.ConfigMap) (fault string) {
	if config == nil {
		return "ConfigMap " + m.namespace + "/" + ConfigName + " is missing"
	}
	if err := yaml.Unmarshal([]byte(config.Data["values"]), &m.values); err != nil || m.version() == "" {
		return "ConfigMap " + config.String() + " has no readable version in its values"
	}
	return ""
}

func (m *Mesh) version() string { return cmp.Or(m.values.Proxy.Image.Version, m.values.LinkerdVersion) }

func (m *Mesh) readCertificates(cp *fleet.ControlPlane) {
	c := &m.certificates
	if roots := cp.ConfigMap(m.namespace, RootsName); roots != nil {
		*c = mesh.CertificatesIn(roots, "ca-bundle.crt")
	} else {
		c.Source = "ConfigMap " + m.namespace + "/" + RootsName
		c.Bundle = trust.Missing("the ConfigMap")
	}
	issuer := m.values.Identity.Issuer
	c.LeafLifetime, _ = time.ParseDuration(issuer.Lifetime)
	if c.LeafLifetime <= 0 {
		c.LeafLifetime = 24 * time.Hour
	}
	text := cp.IssuerPEM
	// Under cert-manager's scheme, a certificate left in the values is not the one in use.
	if text == "" && issuer.Scheme != "kubernetes.io/tls" {
		text = issuer.TLS.Certificate
	}
	if text != "" {
		var err error
		c.Issuer, err = trust.ParseIssuer(text)
		if err != nil {
			m.warnings = append(m.warnings, "Linkerd's issuer certificate is ignored, as it cannot be read: "+err.Error())
		}
	}
}

func (m *Mesh) components(cp *fleet.ControlPlane) string {
	for _, component := range []string{"proxy-injector", "identity", "destination"} {
		i := slices.IndexFunc(cp.Workloads, func(w *fleet.Workload) bool {
			return w.Namespace == m.namespace && (w.Labels[fleet.LinkerdComponent] == component || w.Name == "linkerd-"+component)
		})
		if i < 0 {
			return "Deployment " + m.namespace + "/linkerd-" + component + " is missing"
		}
		if lack := mesh.RolledOut(cp.Workloads[i]); lack != "" {
			return lack
		}
	}
	return ""
}

// Name implements mesh.Mesh.
func (m *Mesh) Name() fleet.Mesh { return fleet.Linkerd }

// Installs implements mesh.Mesh.
func (m *Mesh) Installs() []contract.Mesh {
	if m.namespace == "" {
		return nil
	}
	return []contract.Mesh{{Mesh: string(fleet.Linkerd), Namespace: m.namespace, Version: m.version(), NotReady: m.notReady}}
}

// NotReady implements mesh.Mesh.
func (m *Mesh) NotReady(string) string { return m.notReady }

// Certificates implements mesh.Mesh.
func (m *Mesh) Certificates() mesh.Certificates { return m.certificates }

// Assess implements mesh.Mesh.
func (m *Mesh) Assess(s trust.Situation) trust.Verdict { return trust.AssessLinkerd(s) }

// Warnings implements mesh.Mesh.
func (m *Mesh) Warnings() []string { return m.warnings }
