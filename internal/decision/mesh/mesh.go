// Package mesh says which pods are stale, and why. Each mesh's own rules live in a package below it.
package mesh

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Mesh is one service mesh as the cluster describes it. One that is not installed still answers, since
// its proxies can outlive it.
type Mesh interface {
	Name() fleet.Mesh
	// Installs lists the control planes found.
	Installs() []contract.Mesh
	// Expect says what a new pod of the template would get.
	Expect(ns *fleet.Namespace, t *fleet.Template) Expectation
	// NotReady says what the control plane behind a revision lacks, or returns "".
	NotReady(revision string) string
	// Certificates returns what the control plane shows of its roots and issuer.
	Certificates() Certificates
	// Assess judges the state of the mesh's certificates.
	Assess(trust.Situation) trust.Verdict
	Warnings() []string
}

// Certificates is what a control plane shows of its roots and issuer.
type Certificates struct {
	// Situation has the fields that need no pods. Its Bundle is nil if the mesh shows no roots.
	trust.Situation
	// Version is the resourceVersion of the bundle's ConfigMap.
	Version uint64
}

// CertificatesIn reads the bundle under a ConfigMap's key.
func CertificatesIn(source *fleet.ConfigMap, key string) Certificates {
	return Certificates{Version: source.Version, Situation: trust.Situation{
		Bundle: trust.ParseBundle(source.Data[key]), Source: "ConfigMap " + source.String(), Created: source.Created, Modified: source.Modified,
	}}
}

// Same reports whether a verdict on c also holds for o.
func (c Certificates) Same(o Certificates) bool {
	if c.Bundle == nil || o.Bundle == nil {
		return c.Bundle == o.Bundle
	}
	if c.Issuer == nil || o.Issuer == nil {
		return c.Bundle.ID == o.Bundle.ID && c.Issuer == o.Issuer
	}
	return c.Bundle.ID == o.Bundle.ID && c.Issuer.Chain[0].Equal(o.Issuer.Chain[0])
}

// Expectation is what a new pod would get from one mesh.
type Expectation struct {
	Inject            bool
	Version, Revision string
	// Anchors is nil for a mesh whose pods do not show theirs.
	Anchors *trust.Bundle
	// Manual is set when the proxy is written into the template. Version and Anchors are then the mesh's own.
	Manual       bool
	ControlPlane bool
	// Explicit is set when someone chose that the pod should have no proxy.
	Explicit bool
	// Doubt is set when no restart is safe, whatever the pods run.
	Doubt *contract.Hold
	// Because names the label or annotation that decided, and VersionFrom the one that gave the version.
	Because, VersionFrom string
}

// Describe names a proxy by its version and, unless that is the default one, its revision.
func Describe(version, revision string) string {
	if revision == "" || revision == "default" {
		return version
	}
	return fmt.Sprintf("%s (%s)", version, revision)
}

// Set is every mesh that remesh knows, in the order in which their webhooks see a pod.
type Set []Mesh

// Get returns the mesh of that name, or nil.
func (s Set) Get(name fleet.Mesh) Mesh {
	return lo.FindOrElse(s, nil, func(m Mesh) bool { return m.Name() == name })
}

// NotReadyHold defers a restart until the mesh can serve it.
func NotReadyHold(detail string) *contract.Hold {
	return &contract.Hold{
		Cause: contract.MeshNotReady, Detail: detail,
		NextStep: "Finish or repair the mesh's installation; a later pass will go on.",
	}
}

// RolledOut says what keeps a control-plane workload from serving its current spec, or returns "".
func RolledOut(w *fleet.Workload) string {
	name := w.Describe()
	switch {
	case w.Replicas == 0:
		return name + " has no replicas"
	case w.Rolling():
		return fmt.Sprintf("%s is rolling out: %d of %d pods updated", name, w.Status.Updated, w.Replicas)
	case w.Status.Available < w.Replicas:
		return fmt.Sprintf("%s has %d of %d pods available", name, w.Status.Available, w.Replicas)
	}
	return ""
}

// Foundation says what a control plane lacks beneath its Deployments, or returns "".
func Foundation(cp *fleet.ControlPlane, ns *fleet.Namespace, group string) string {
	if ns != nil && ns.Terminating {
		return "namespace " + ns.Name + " is terminating"
	}
	for _, crd := range cp.Pending {
		if strings.HasSuffix(crd, "."+group) {
			return "CRD " + crd + " is not Established"
		}
	}
	return ""
}
