package trust

import (
	"bytes"
	"crypto/x509"
	"slices"
	"time"

	"github.com/samber/lo"
)

// Issuer is the certificate that signs leaves, followed by any intermediates above it.
type Issuer struct {
	Chain []*x509.Certificate
}

// ParseIssuer reads an issuer's PEM chain.
func ParseIssuer(text string) (*Issuer, error) {
	chain, err := parseCertificates(text)
	if err != nil {
		return nil, err
	}
	return &Issuer{Chain: chain}, nil
}

// Expires returns when the issuer stops being valid.
func (i *Issuer) Expires() time.Time { return i.Chain[0].NotAfter }

// Leaf is what a probe learned of one proxy's certificate.
type Leaf struct {
	Issued, Expires time.Time
	// Issuer is shared by all leaves that presented the same chain. Istio's probe shows none.
	Issuer *Issuer
}

// Expired reports whether peers would refuse the leaf.
func (l *Leaf) Expired(now time.Time) bool { return now.After(l.Expires) }

// Roots finds the root above an issuer, among every root that the mesh or one of its pods knows.
type Roots struct {
	known   []Root
	bundles map[*Bundle]bool
	above   map[*Issuer]Root
}

// NewRoots starts from the mesh's bundle, whose roots are preferred.
func NewRoots(bundle *Bundle) *Roots {
	r := &Roots{bundles: map[*Bundle]bool{}, above: map[*Issuer]Root{}}
	r.Add(bundle)
	return r
}

// Add makes a bundle's roots known. All bundles must be added before the first call to Above.
func (r *Roots) Add(bundle *Bundle) {
	if bundle == nil || r.bundles[bundle] {
		return
	}
	r.bundles[bundle] = true
	r.known = lo.UniqBy(append(r.known, bundle.Roots...), func(root Root) string { return root.Fingerprint })
}

// Above returns the root that vouches for the issuer.
func (r *Roots) Above(issuer *Issuer) (Root, bool) {
	root, done := r.above[issuer]
	if !done {
		if i := slices.IndexFunc(r.known, func(k Root) bool { return vouches(k.Cert, issuer.Chain) }); i >= 0 {
			root = r.known[i]
		}
		r.above[issuer] = root
	}
	return root, root.Cert != nil
}

// vouches checks signatures, since roots may share a subject.
func vouches(root *x509.Certificate, chain []*x509.Certificate) bool {
	for i, cert := range chain {
		if i > 0 && chain[i-1].CheckSignatureFrom(cert) != nil {
			return false
		}
		if cert.Equal(root) || bytes.Equal(cert.RawIssuer, root.RawSubject) && cert.CheckSignatureFrom(root) == nil {
			return true
		}
	}
	return false
}
