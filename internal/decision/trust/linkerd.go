package trust

import (
	"slices"
	"time"

	"github.com/samber/lo"
)

// rotation is a Situation of a mesh whose proxies load their anchors once, with its issuer worked out.
type rotation struct {
	Situation
	roots *Roots
	// issuer is nil if it is unknown. root is R, the root above it, and has no Cert if no one knows it.
	issuer *Issuer
	root   Root
}

// AssessLinkerd judges a mesh whose proxies carry their anchors and never reload them.
func AssessLinkerd(s Situation) Verdict {
	r := newRotation(s)
	v := Verdict{Report: newReport(s), Warnings: anchorWarnings(s), IssuerRoot: r.root.Key, Rotated: r.rotatedIssuers()}
	r.Memory = r.remember()
	v.Hold, v.Down = r.safety()
	inferred := s.Issuer == nil && r.issuer != nil
	// The newest leaf of a few namespaces may be from an issuer that was replaced long ago.
	v.NeedsWhole = !s.Whole && (r.inMotion() || inferred && v.Hold != nil)
	v.Guessed = inferred && len(s.Bundle.Roots) > 1
	if v.Guessed {
		v.Warnings = append(v.Warnings, "Linkerd's issuer is inferred from the proxies' certificates, so a switch shows only once one is issued; "+
			"with REMESH_ISSUER_SECRET=true, remesh sees it before the first restart")
	}
	if v.Hold == nil && v.NeedsWhole {
		v.Hold = r.holdNarrow()
		v.Down = false
	}
	if s.Whole && r.root.Cert != nil {
		r.Memory.Down = v.Down
		r.Memory.Trusted = !slices.ContainsFunc(r.Holders, r.cutOff)
	}
	if v.Down {
		v.Warnings = append(v.Warnings, "the mesh is already down: workloads do not trust the issuer's root "+r.root.String()+
			" and their own root is gone or expired; only restarts fix that, so they go ahead as urgent")
	}
	if r.issuer != nil {
		v.Report.EarliestExpiry = earlier(v.Report.EarliestExpiry, r.issuer.Expires())
		if text := expiryWarning("Linkerd's issuer certificate", r.issuer.Expires(), s.Now); text != "" {
			v.Warnings = append(v.Warnings, text)
		}
	}
	v.Memory = r.Memory
	r.advise(&v)
	return v
}

func newRotation(s Situation) *rotation {
	r := &rotation{Situation: s, roots: NewRoots(s.Bundle), issuer: s.Issuer}
	var newest time.Time
	for _, h := range s.Holders {
		r.roots.Add(h.Anchors)
		if s.Issuer == nil && h.Leaf != nil && h.Leaf.Issuer != nil && r.newer(h.Leaf, newest) {
			newest = h.Leaf.Issued
			r.issuer = h.Leaf.Issuer
		}
	}
	if r.issuer != nil {
		r.root, _ = r.roots.Above(r.issuer)
	}
	return r
}

// newer orders leaves by their issue, and within one second by that of their issuers.
func (r *rotation) newer(leaf *Leaf, newest time.Time) bool {
	if r.issuer == nil || !leaf.Issued.Equal(newest) {
		return r.issuer == nil || leaf.Issued.After(newest)
	}
	return leaf.Issuer.Chain[0].NotBefore.After(r.issuer.Chain[0].NotBefore)
}

func (r *rotation) remember() Memory {
	m := r.Memory
	if r.Bundle.Err != nil {
		return m
	}
	var changed time.Time
	// With nothing on record, an edited bundle of several roots is a rotation that began before the first pass.
	if edited := r.Modified.After(r.Created); m.Bundle != "" || edited && (r.Announced || len(r.Bundle.Roots) > 1) || slices.ContainsFunc(r.Holders, r.otherAnchors) {
		changed = changeTime(r.Modified, m.Seen, r.Now)
	}
	m = m.sawBundle(r.Bundle.ID, r.Bundle, changed, r.Now)
	if r.root.Cert != nil {
		m = m.sawIssuerRoot(r.root.Key, r.Now)
	}
	return m
}

func (r *rotation) rotatedIssuers() map[*Issuer]bool {
	rotated := map[*Issuer]bool{}
	for _, h := range r.Holders {
		if root, ok := r.leafRoot(h); ok && r.root.Cert != nil && root.Key != r.root.Key {
			rotated[h.Leaf.Issuer] = true
		}
	}
	return rotated
}

func (r *rotation) leafRoot(h Holder) (Root, bool) {
	if h.Leaf == nil || h.Leaf.Issuer == nil {
		return Root{}, false
	}
	return r.roots.Above(h.Leaf.Issuer)
}

func (r *rotation) otherAnchors(h Holder) bool {
	return h.Anchors != nil && h.Anchors.ID != r.Bundle.ID
}

func (r *rotation) onOldBundle(h Holder) bool {
	return r.otherAnchors(h) || h.Anchors == nil && h.Predates(r.Memory.Changed)
}

// distrusts reports whether the pod would refuse certificates of the current issuer.
func (r *rotation) distrusts(h Holder) bool {
	return r.root.Cert != nil && h.Anchors != nil && h.Anchors.Err == nil && !h.Anchors.Trusts(r.root.Key, r.Now)
}

// cutOff is a running pod, which a restart could reach, that would refuse its restarted peers.
func (r *rotation) cutOff(h Holder) bool { return h.Restartable && r.distrusts(h) }

// dropped returns a valid root that the pod trusts and the bundle no longer has.
func (r *rotation) dropped(h Holder) (Root, bool) {
	if !r.otherAnchors(h) {
		return Root{}, false
	}
	return lo.Find(h.Anchors.Roots, func(root Root) bool { return root.Valid(r.Now) && !r.Bundle.Trusts(root.Key, r.Now) })
}

// inMotion reports whether pods that the pass has not seen could make a restart unsafe.
func (r *rotation) inMotion() bool {
	if slices.ContainsFunc(r.Holders, func(h Holder) bool { _, ok := r.dropped(h); return ok || r.distrusts(h) }) {
		return true
	}
	// With one root, no former one and no change on record, R cannot be new.
	unsure := len(r.Bundle.Roots) > 1 || len(r.Memory.FormerRoots) > 0 || !r.Memory.Changed.IsZero()
	return r.root.Cert != nil && !r.Memory.Trusted && unsure
}
