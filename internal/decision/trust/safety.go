package trust

import (
	"fmt"
	"slices"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
)

// safety applies the rules in order; the first that matches decides.
func (r *rotation) safety() (hold *contract.Hold, down bool) {
	if hold := r.holdBroken(); hold != nil {
		return hold, false
	}
	if r.alreadyDown() {
		return nil, true
	}
	for _, rule := range []func() *contract.Hold{r.holdDependentLeaves, r.holdDistrust, r.holdUnchecked} {
		if hold := rule(); hold != nil {
			return hold, false
		}
	}
	return nil, false
}

func unsafe(detail, nextStep string) *contract.Hold {
	return &contract.Hold{Cause: contract.TrustUnsafe, Detail: detail, NextStep: nextStep}
}

func holdBundle(s Situation) *contract.Hold {
	if err := s.Bundle.Fault(s.Now); err != nil {
		return unsafe(fmt.Sprintf("the trust bundle in %s cannot be used: %v", s.Source, err),
			"Restore a PEM bundle that holds the issuer's root in "+s.Source+".")
	}
	return nil
}

// holdBroken holds where a restarted proxy could not even get a certificate that it trusts.
func (r *rotation) holdBroken() *contract.Hold {
	if hold := holdBundle(r.Situation); hold != nil || r.issuer == nil {
		return hold
	}
	name := r.issuer.Chain[0].Subject.CommonName
	switch {
	case r.Now.After(r.issuer.Expires()) && r.Issuer == nil:
		return unsafe(fmt.Sprintf("the issuer %s, as the newest certificate probed shows it, expired on %s", name, date(r.issuer.Expires())),
			"Renew the issuer, then restart linkerd-identity or set REMESH_ISSUER_SECRET=true, so that remesh sees the new one.")
	case r.Now.After(r.issuer.Expires()):
		return unsafe(fmt.Sprintf("the issuer %s expired on %s", name, date(r.issuer.Expires())),
			"Renew the issuer, with a certificate signed by a root in "+r.Source+".")
	case r.root.Cert == nil:
		return unsafe(fmt.Sprintf("no root in %s signed the issuer %s", r.Source, name),
			"Restore the previous issuer, or add the root that signed this one to "+r.Source+".")
	case !r.Bundle.Trusts(r.root.Key, r.Now):
		return unsafe(fmt.Sprintf("the issuer's root %s is not among the valid roots of %s", r.root, r.Source),
			fmt.Sprintf("Restore root %s in %s, and keep it until remesh says that it can be removed.", words.Root(r.root.Fingerprint), r.Source))
	}
	return nil
}

func (r *rotation) alreadyDown() bool {
	stranded := 0
	for _, h := range r.Holders {
		switch {
		case h.ControlPlane || h.Anchors == nil || h.Started.IsZero():
		case !r.distrusts(h):
			if !r.Memory.Down {
				return false
			}
		case slices.ContainsFunc(h.Anchors.Roots, func(old Root) bool { return r.Bundle.Trusts(old.Key, r.Now) }):
			return false
		default:
			stranded++
		}
	}
	return stranded > 0
}

func (r *rotation) holdDependentLeaves() *contract.Hold {
	var lost Root
	owners := workloads(r.Holders, func(h Holder) bool {
		root, ok := r.leafRoot(h)
		if !ok || h.Leaf.Expired(r.Now) || !root.Valid(r.Now) || r.Bundle.Trusts(root.Key, r.Now) {
			return false
		}
		lost = root
		return true
	})
	if len(owners) == 0 {
		return nil
	}
	return unsafe(fmt.Sprintf("root %s left the bundle while certificates depend on it: those of %s", lost, words.JoinAs(words.Workload, owners, 3)),
		fmt.Sprintf("Restore root %s in %s and run a pass. Keep the root until remesh says that it can be removed.", words.Root(lost.Fingerprint), r.Source))
}

func (r *rotation) holdDistrust() *contract.Hold {
	owners := workloads(r.Holders, r.cutOff)
	if len(owners) == 0 {
		return nil
	}
	old := r.Holders[slices.IndexFunc(r.Holders, r.cutOff)].Anchors.Fingerprints()
	return unsafe(fmt.Sprintf("the issuer's root %s is not trusted by %s", r.root, words.JoinAs(words.Workload, owners, 3)),
		fmt.Sprintf("Restore the issuer under root %s, keep both roots in %s, and run a pass. Switch the issuer only once remesh says that step 1 is done.",
			words.JoinAs(words.Root, old, 2), r.Source))
}

// holdUnchecked waits until every leaf that the dropped root could be above has run out.
func (r *rotation) holdUnchecked() *contract.Hold {
	var lost Root
	for _, h := range r.Holders {
		if root, ok := r.dropped(h); ok {
			lost = root
		}
	}
	owners := workloads(r.Holders, func(h Holder) bool {
		_, trustsLost := r.dropped(h)
		// The control plane does not show its anchors, and has the old ones if it predates the change.
		return unchecked(h) && (trustsLost || lost.Cert != nil && h.Anchors == nil && r.onOldBundle(h))
	})
	since := r.Memory.IssuerSeen
	if r.root.Cert == nil {
		since = r.Memory.Seen
	}
	until := since.Add(r.LeafLifetime)
	if len(owners) == 0 || !r.Now.Before(until) {
		return nil
	}
	return unsafe(fmt.Sprintf("root %s left the bundle, and certificates that may depend on it could not be checked: those of %s", lost, words.JoinAs(words.Workload, owners, 3)),
		fmt.Sprintf("Restore root %s in %s, or let remesh probe the proxies, or wait until %s.", words.Root(lost.Fingerprint), r.Source, date(until)))
}

func (r *rotation) holdNarrow() *contract.Hold {
	return unsafe("a rotation is under way, and the pods outside this pass's namespaces could not be read",
		"Grant remesh the right to list pods and workloads in all namespaces, or run one pass that has it.")
}
