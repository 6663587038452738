package trust

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// expiryNotice is how long before an anchor or the issuer expires that passes warn.
const expiryNotice = 30 * 24 * time.Hour

// Holder is one live pod with a proxy.
type Holder struct {
	// Workload names the pod's owner, as namespace/Kind/name.
	Workload string
	// Anchors is nil where the pod's spec does not show them.
	Anchors *Bundle
	// Leaf is nil for a pod that was not probed.
	Leaf *Leaf
	// Started is when the proxy started, and zero if it has not.
	Started time.Time
	// Earlier is set when the pod was last written before the bundle was. It orders what happened within one second.
	Earlier      bool
	Restartable  bool
	ControlPlane bool
}

// Situation is everything that a verdict on one mesh rests on.
type Situation struct {
	Bundle *Bundle
	// Source names the bundle's ConfigMap; Created and Modified are its dates.
	Source            string
	Created, Modified time.Time
	// Issuer is nil unless the mesh's configuration or its Secret shows it.
	Issuer       *Issuer
	LeafLifetime time.Duration
	Holders      []Holder
	// Whole is set when Holders covers the mesh, and Narrowed when the pass's scope does not.
	Whole, Narrowed bool
	// Announced is set when the pass's event says that the roots were rotated.
	Announced bool
	Memory    Memory
	Now       time.Time
}

// Verdict is the judgement of a Situation.
type Verdict struct {
	// Hold, if set, keeps back every restart in the mesh.
	Hold *contract.Hold
	// Down means that the mesh is broken already, and only restarts mend it.
	Down bool
	// NeedsWhole asks for a second look, at every pod of the mesh.
	NeedsWhole bool
	Memory     Memory
	Report     contract.Trust
	Warnings   []string
	// Rotated holds the issuers of probed leaves that are under another root than the current issuer.
	Rotated map[*Issuer]bool
	// IssuerRoot is the Key of the current issuer's root, if that is known.
	IssuerRoot string
	// Guessed is set when the issuer was taken from a leaf, and may since have moved to another root of the bundle.
	Guessed bool
}

// Belies reports whether a leaf that was issued just now is under another root than the verdict assumes.
func (v Verdict) Belies(leaf *Leaf, bundle *Bundle) bool {
	if leaf == nil || leaf.Issuer == nil {
		return false
	}
	root, _ := NewRoots(bundle).Above(leaf.Issuer)
	return root.Key != v.IssuerRoot
}

// Predates reports whether the proxy started before the bundle changed. Pod times are whole seconds.
func (h Holder) Predates(changed time.Time) bool {
	if h.Started.IsZero() || changed.IsZero() {
		return false
	}
	if h.Started.Unix() == changed.Unix() {
		return h.Earlier || changed.Nanosecond() > 0
	}
	return h.Started.Before(changed)
}

func newReport(s Situation) contract.Trust {
	r := contract.Trust{Anchors: s.Bundle.Fingerprints(), RemovableAnchors: []string{}}
	for _, root := range s.Bundle.Roots {
		r.EarliestExpiry = earlier(r.EarliestExpiry, root.Cert.NotAfter)
	}
	for _, h := range s.Holders {
		if unchecked(h) {
			r.PodsUnchecked++
		} else if h.Leaf != nil {
			r.EarliestLeafExpiry = earlier(r.EarliestLeafExpiry, h.Leaf.Expires)
		}
	}
	return r
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b.UTC()
	}
	return a
}

func anchorWarnings(s Situation) (warnings []string) {
	for _, root := range s.Bundle.Roots {
		if text := expiryWarning("trust anchor "+root.String()+" in "+s.Source, root.Cert.NotAfter, s.Now); text != "" {
			warnings = append(warnings, text)
		}
	}
	return warnings
}

func expiryWarning(what string, expires, now time.Time) string {
	switch {
	case now.After(expires):
		return fmt.Sprintf("%s expired on %s", what, date(expires))
	case expires.Sub(now) < expiryNotice:
		return fmt.Sprintf("%s expires on %s, within 30 days; replace it before then", what, date(expires))
	}
	return ""
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// workloads names the owners of the holders that match, each once.
func workloads(holders []Holder, match func(Holder) bool) []string {
	names := map[string]bool{}
	for _, h := range holders {
		if match(h) {
			names[h.Workload] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// unchecked leaves out a proxy that is not running: it holds no certificate, and will start with a new one.
func unchecked(h Holder) bool { return h.Leaf == nil && !h.Started.IsZero() }
