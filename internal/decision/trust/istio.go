package trust

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/words"
)

// AssessIstio judges a mesh whose proxies get their roots with each certificate, and show no trace of them.
func AssessIstio(s Situation) Verdict {
	v := Verdict{Report: newReport(s), Warnings: anchorWarnings(s), Hold: holdBundle(s), Memory: s.Memory}
	t := &v.Report
	if v.Hold != nil {
		t.Stage = "unsafe: " + v.Hold.Detail
		t.NextStep = v.Hold.NextStep
		return v
	}
	v.Memory = s.Memory.sawBundle(s.Bundle.KeysID(), s.Bundle, istioChange(s), s.Now)
	switch m := &v.Memory; {
	case s.Announced && m.Changed.IsZero():
		m.Changed = m.Edited
		m.Edited = time.Time{}
	case s.Memory.Bundle == "" && m.Changed.IsZero() && len(s.Bundle.Roots) > 1 && s.Modified.After(s.Created):
		m.Edited = s.Modified
	}
	// A suspicion restarts nothing, but it does keep the verdict from saying safe.
	old := func(h Holder) bool { return h.Missed(cmp.Or(v.Memory.Changed, v.Memory.Edited), s.LeafLifetime, s.Now) }
	t.PodsOnOldBundle = lo.CountBy(s.Holders, old)
	t.InTheWay = limit(workloads(s.Holders, old))
	t.SafeToSwitchIssuer = s.Whole && !s.Narrowed && t.PodsOnOldBundle == 0 && !slices.ContainsFunc(s.Holders, unchecked)
	switch {
	case t.PodsOnOldBundle > 0 && v.Memory.Changed.IsZero():
		t.Stage = "the roots were edited before the first pass: " + words.Count(t.PodsOnOldBundle, "pod") + " may not have them"
		t.NextStep = "Send a trust-anchor-rotated event to restart those, or wait until they have renewed their certificates."
	case t.PodsOnOldBundle > 0:
		t.Stage = "the roots changed: " + words.Count(t.PodsOnOldBundle, "pod") + " still to get them"
		t.NextStep = runAPass
	case len(s.Bundle.Roots) == 1:
		t.Stage = "no rotation under way"
	case t.SafeToSwitchIssuer:
		t.Stage = "every proxy has every root"
		t.NextStep = "Switch istiod to the new root's intermediate. Remove the old root one certificate lifetime after that, or once a pass with --force has restarted every workload."
	default:
		t.Stage = "the bundle has several roots, and the pods that remesh could see trust them all"
		t.NextStep = doubt(s)
	}
	return v
}

// istioChange dates the current roots, should they differ from those on record.
func istioChange(s Situation) time.Time {
	switch {
	case s.Memory.Bundle != "":
		return changeTime(s.Modified, s.Memory.Seen, s.Now)
	case !s.Announced:
		return time.Time{}
	case s.Modified.After(s.Created):
		return changeTime(s.Modified, time.Time{}, s.Now)
	}
	// The ConfigMap shows no edit, so the event is the only witness.
	return s.Now
}

// Missed reports whether an Istio proxy has neither started nor renewed since the roots changed.
// One that could not be probed has renewed, or expired, once a whole lifetime has passed.
func (h Holder) Missed(changed time.Time, lifetime time.Duration, now time.Time) bool {
	if !h.Predates(changed) {
		return false
	}
	if h.Leaf == nil {
		return now.Before(changed.Add(lifetime))
	}
	// The change is dated to the second, so only a renewal in a later second is surely after it.
	return h.Leaf.Issued.Unix() <= changed.Unix()
}
