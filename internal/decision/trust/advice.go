package trust

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/words"
)

// maxInTheWay keeps the verdicts small beside the list of workloads.
const maxInTheWay = 50

const (
	runAPass  = "Run a pass, and deal with any workload that it leaves blocked or skipped. Repeat until none is in the way."
	lookWider = "Run a pass over all namespaces: only that can tell whether the next step is safe."
	probeThem = "Let remesh probe every proxy (see REMESH_PROBE): until then it cannot call the next step safe."
)

// advise fills in the verdicts, which speak for the whole mesh or not at all.
func (r *rotation) advise(v *Verdict) {
	t := &v.Report
	t.IssuerRoot = r.root.Fingerprint
	t.LeavesPerRoot = map[string]int{}
	oldLeaf := func(h Holder) bool { return h.Leaf != nil && v.Rotated[h.Leaf.Issuer] && !h.Leaf.Expired(r.Now) }
	t.PodsOnOldBundle = lo.CountBy(r.Holders, r.onOldBundle)
	for _, h := range r.Holders {
		if root, ok := r.leafRoot(h); ok {
			t.LeavesPerRoot[root.Fingerprint]++
		}
	}
	certain := r.Whole && !r.Narrowed && v.Hold == nil && t.PodsUnchecked == 0
	t.SafeToSwitchIssuer = certain && t.PodsOnOldBundle == 0
	outgoing, incoming := r.otherRoots()
	for _, root := range outgoing {
		if certain && !slices.ContainsFunc(r.Holders, func(h Holder) bool { return r.needs(h, root) }) {
			t.RemovableAnchors = append(t.RemovableAnchors, root.Fingerprint)
		}
	}
	rotating := len(r.Bundle.Roots) > 1
	t.InTheWay = limit(workloads(r.Holders, func(h Holder) bool { return r.onOldBundle(h) || oldLeaf(h) || rotating && unchecked(h) }))

	switch {
	case v.Hold != nil:
		t.Stage = "unsafe: " + v.Hold.Detail
		t.NextStep = v.Hold.NextStep
	case v.Down:
		t.Stage = "the mesh is down: workloads do not trust the issuer"
		t.NextStep = runAPass
	case t.PodsOnOldBundle > 0 && rotating:
		t.Stage = "step 1 of 3: " + words.Count(t.PodsOnOldBundle, "pod") + " still to get the new bundle"
		t.NextStep = runAPass
	case t.PodsOnOldBundle > 0:
		t.Stage = "step 3 of 3: " + words.Count(t.PodsOnOldBundle, "pod") + " still to drop the old bundle"
		t.NextStep = runAPass
	case !rotating:
		t.Stage = "no rotation under way"
	case slices.ContainsFunc(r.Holders, oldLeaf):
		t.Stage = "step 2 of 3: some certificates are still under the old root"
		t.NextStep = runAPass
	case !certain || r.root.Cert == nil:
		t.Stage = "the bundle has several roots, and the pods that remesh could see trust them all"
		t.NextStep = doubt(r.Situation)
	case len(incoming) > 0:
		t.Stage = "step 1 of 3 is done: every pod trusts every root"
		t.NextStep = fmt.Sprintf("Switch the issuer to one signed by root %s, then run a pass.", words.Root(incoming[0].Fingerprint))
	case len(t.RemovableAnchors) > 0:
		t.Stage = "step 2 of 3 is done: no certificate depends on the old root"
		t.NextStep = fmt.Sprintf("Remove root %s from %s, then run a pass.", words.JoinAs(words.Root, t.RemovableAnchors, 3), r.Source)
	default:
		t.Stage = "no rotation under way"
	}
}

func doubt(s Situation) string {
	if s.Narrowed || !s.Whole {
		return lookWider
	}
	return probeThem
}

func limit(names []string) []string { return names[:min(len(names), maxInTheWay)] }

// needs reports whether the pod would lose its peers if the root left the bundle.
func (r *rotation) needs(h Holder, root Root) bool {
	above, ok := r.leafRoot(h)
	return r.distrusts(h) || h.Leaf != nil && !h.Leaf.Expired(r.Now) && (!ok || above.Key == root.Key)
}

// otherRoots splits the roots beside R into those on their way out and in. A root that was only just
// added has no leaves either, and must not be offered for removal.
func (r *rotation) otherRoots() (outgoing, incoming []Root) {
	if r.root.Cert == nil {
		return nil, nil
	}
	for _, root := range r.Bundle.Roots {
		order := r.Memory.FirstSeen[root.Fingerprint].Compare(r.Memory.FirstSeen[r.root.Fingerprint])
		if order == 0 {
			order = root.Cert.NotBefore.Compare(r.root.Cert.NotBefore)
		}
		switch {
		case root.Key == r.root.Key:
		case order < 0 || r.Now.After(root.Cert.NotAfter) || slices.Contains(r.Memory.FormerRoots, root.Key):
			outgoing = append(outgoing, root)
		default:
			incoming = append(incoming, root)
		}
	}
	return outgoing, incoming
}
