package trust_test

import (
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/trust"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func bundle(roots ...*pki.Cert) *trust.Bundle { return trust.ParseBundle(pki.Bundle(roots...)) }

func issuerUnder(root *pki.Cert, options ...pki.Option) *trust.Issuer {
	return &trust.Issuer{Chain: []*x509.Certificate{root.NewIssuer(options...).X509}}
}

// pod is a running, restartable pod. Without an issuer it is unchecked.
func pod(anchors *trust.Bundle, issuer *trust.Issuer) trust.Holder {
	h := trust.Holder{Workload: "shop/web", Anchors: anchors, Started: time.Now().Add(-time.Hour), Restartable: true}
	if issuer != nil {
		h.Leaf = &trust.Leaf{Issued: h.Started, Expires: time.Now().Add(time.Hour), Issuer: issuer}
	}
	return h
}

func situation(b *trust.Bundle, issuer *trust.Issuer, holders ...trust.Holder) trust.Situation {
	return trust.Situation{Bundle: b, Issuer: issuer, Holders: holders, Whole: true, LeafLifetime: 24 * time.Hour, Now: time.Now()}
}

func TestTheFirstRuleThatMatchesDecides(t *testing.T) {
	a := bundle(rootA)
	b := bundle(rootB)
	ab := bundle(rootA, rootB)
	underA := issuerUnder(rootA)
	underB := issuerUnder(rootB)
	expired := pki.NewRoot(pki.Expired())
	job := pod(a, underA)
	spent := pod(ab, underA)
	identity := pod(nil, nil)
	identity.ControlPlane = true
	job.Restartable = false
	spent.Leaf.Expires = time.Now().Add(-time.Minute)

	for name, c := range map[string]struct {
		trust.Situation
		want string
	}{
		"1: an unreadable bundle":             {situation(trust.ParseBundle("x"), underA, pod(a, underA)), "cannot be used"},
		"1: no valid root":                    {situation(bundle(expired), nil), "none of its roots"},
		"1: an expired issuer":                {situation(a, issuerUnder(rootA, pki.Expired()), pod(a, underA)), "expired on"},
		"1: R is unknown to everyone":         {situation(a, underB, pod(a, underA)), "no root in"},
		"1: R was dropped":                    {situation(b, underA, pod(ab, underA)), "not among the valid roots"},
		"2: the old root is gone":             {situation(b, underB, pod(a, underA)), "down"},
		"2: the old root has expired":         {situation(bundle(expired, rootB), underB, pod(bundle(expired), nil)), "down"},
		"3: one workload trusts R already":    {situation(b, underB, pod(a, underA), pod(b, underB)), "certificates depend on it"},
		"3: a leaf is under a dropped root":   {situation(b, underB, pod(ab, underA)), "certificates depend on it"},
		"3: a restartable pod distrusts R":    {situation(ab, underB, pod(a, underA)), "is not trusted by shop/web"},
		"4: a dropped root, unchecked":        {situation(b, underB, pod(ab, nil)), "could not be checked"},
		"4: the same with an unknown issuer":  {situation(b, nil, pod(ab, nil)), "could not be checked"},
		"4: only the control plane unchecked": {situation(b, underB, pod(ab, underB), identity), "could not be checked"},
		"5: only a Job distrusts R":           {situation(ab, underB, job, pod(ab, underA)), "go"},
		"5: the dependent leaf has expired":   {situation(b, underB, spent), "go"},
		"5: an added root, unknown issuer":    {situation(ab, nil, pod(a, nil)), "go"},
		"5: a root re-issued with its key":    {situation(bundle(rootA.Reissue()), underA, pod(a, nil)), "go"},
		"5: the last step, checked":           {situation(b, underB, pod(ab, underB)), "go"},
	} {
		v := trust.AssessLinkerd(c.Situation)
		got := "go"
		if v.Down {
			got = "down"
		} else if v.Hold != nil {
			got = v.Hold.Detail
		}
		if !strings.Contains(got, c.want) || (c.want == "go") != (v.Hold == nil && !v.Down) {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestAnUncheckedDropHoldsForOneLifetimeAfterRWasFirstSeen(t *testing.T) {
	s := situation(bundle(rootA, rootB), issuerUnder(rootB), pod(bundle(rootA, rootB), nil))
	s.Memory = trust.AssessLinkerd(s).Memory
	s.Bundle = bundle(rootB)
	began := s.Now
	for after, hold := range map[time.Duration]bool{23 * time.Hour: true, 24 * time.Hour: false} {
		s.Now = began.Add(after)
		if (trust.AssessLinkerd(s).Hold != nil) != hold {
			t.Errorf("after %s the hold should be %t", after, hold)
		}
	}
}

func TestANarrowLookAsksForTheWholeMeshUntilRIsKnownToBeTrusted(t *testing.T) {
	ab := bundle(rootA, rootB)
	underB := issuerUnder(rootB)
	s := situation(ab, underB, pod(ab, underB))
	trusted := trust.AssessLinkerd(s).Memory
	s.Whole = false
	if v := trust.AssessLinkerd(s); !v.NeedsWhole || v.Hold == nil {
		t.Errorf("with a new R: needs the whole mesh %t, hold %v", v.NeedsWhole, v.Hold)
	}
	s.Memory = trusted
	if v := trust.AssessLinkerd(s); v.NeedsWhole || v.Hold != nil || v.Report.SafeToSwitchIssuer {
		t.Errorf("with R on record: %+v", v)
	}
	s.Bundle = bundle(rootB)
	if v := trust.AssessLinkerd(s); !v.NeedsWhole || v.Hold == nil {
		t.Errorf("with a dropped root: needs the whole mesh %t, hold %v", v.NeedsWhole, v.Hold)
	}
}

func TestOnlyAnOutgoingRootIsRemovable(t *testing.T) {
	now := time.Now()
	older := pki.NewRoot(pki.Valid(now.AddDate(-10, 0, 0), now.Add(29*24*time.Hour)))
	newer := pki.NewRoot()
	both := bundle(older, newer)
	for root, want := range map[*pki.Cert][]string{older: {}, newer: {older.Fingerprint()}} {
		issuer := issuerUnder(root)
		v := trust.AssessLinkerd(situation(both, issuer, pod(both, issuer)))
		if !slices.Equal(v.Report.RemovableAnchors, want) {
			t.Errorf("removable: %v, want %v", v.Report.RemovableAnchors, want)
		}
		if !strings.Contains(strings.Join(v.Warnings, "\n"), older.Fingerprint()[:12]+" (") {
			t.Errorf("no warning of the anchor that expires within 30 days: %v", v.Warnings)
		}
	}
}

func TestAnIstioProxyMissedAChangeUntilItStartsOrRenews(t *testing.T) {
	changed := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	before := changed.Add(-time.Hour)
	after := changed.Add(time.Hour)
	for name, c := range map[string]struct {
		trust.Holder
		now  time.Time
		want bool
	}{
		"started since":               {trust.Holder{Started: after}, after, false},
		"not started yet":             {trust.Holder{}, after, false},
		"renewed since":               {trust.Holder{Started: before, Leaf: &trust.Leaf{Issued: after}}, after, false},
		"neither":                     {trust.Holder{Started: before, Leaf: &trust.Leaf{Issued: before}}, after, true},
		"unchecked":                   {trust.Holder{Started: before}, after, true},
		"unchecked, a lifetime later": {trust.Holder{Started: before}, changed.Add(25 * time.Hour), false},
		"earlier in the same second":  {trust.Holder{Started: changed, Earlier: true}, after, true},
		"later in the same second":    {trust.Holder{Started: changed}, after, false},
	} {
		if got := c.Missed(changed, 24*time.Hour, c.now); got != c.want {
			t.Errorf("%s: missed is %t", name, got)
		}
	}
}

func TestANarrowLookDoesNotCondemnAnIssuerByAnOldLeaf(t *testing.T) {
	s := situation(bundle(rootA), nil, pod(bundle(rootA), issuerUnder(rootA, pki.Expired())))
	s.Whole = false
	if !trust.AssessLinkerd(s).NeedsWhole {
		t.Error("the newest leaf of one namespace is taken for the mesh's")
	}
}
