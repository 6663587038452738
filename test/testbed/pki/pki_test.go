package pki

import "testing"

func TestChains(t *testing.T) {
	a := NewRoot()
	b := NewRoot()
	issuer := a.NewIssuer()
	leaf := issuer.NewLeaf("web.shop")
	if a.X509.Subject.String() != b.X509.Subject.String() || a.Reissue().Fingerprint() == a.Fingerprint() {
		t.Error("roots should share a subject, and a re-issued root should have a new fingerprint")
	}
	if got := len(leaf.TLS().Certificate); got != 2 || leaf.Root() != a {
		t.Errorf("the leaf serves %d certificates; want itself and its issuer, under root A", got)
	}
	for _, test := range []struct {
		name   string
		cert   *Cert
		bundle string
		want   bool
	}{
		{"a leaf chains to its root among others", leaf, Bundle(b, a), true},
		{"a shared subject is not enough", leaf, b.PEM(), false},
		{"a root re-issued with its key still vouches", leaf, a.Reissue().PEM(), true},
		{"an expired root does not", leaf, a.Reissue(Expired()).PEM(), false},
		{"an expired leaf is invalid", issuer.NewLeaf("web.shop", Expired()), a.PEM(), false},
		{"a damaged bundle vouches for nothing", leaf, "not PEM", false},
	} {
		if got := test.cert.ChainsTo(test.bundle); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}
