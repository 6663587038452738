// Package trust reads certificate bundles and judges the steps of a root rotation.
package trust

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/words"
)

// maxBundle is what a ConfigMap can hold.
const maxBundle = 1 << 20

// Root is one certificate of a bundle.
type Root struct {
	// Fingerprint is the SHA-256 of the DER, in hex.
	Fingerprint string
	// Key identifies the subject and public key. A root that was re-issued keeps its Key, and still
	// vouches for the same chains.
	Key  string
	Cert *x509.Certificate
}

// Valid reports whether the root is within its dates.
func (r Root) Valid(now time.Time) bool {
	return !now.Before(r.Cert.NotBefore) && !now.After(r.Cert.NotAfter)
}

func (r Root) String() string {
	return fmt.Sprintf("%s (%s)", words.Root(r.Fingerprint), r.Cert.Subject.CommonName)
}

// Bundle is a set of roots. Order, comments, line ends and duplicates leave no trace in it.
type Bundle struct {
	// ID is equal for equal sets.
	ID    string
	Roots []Root
	// Err is why the text could not be read; Roots is then empty.
	Err error
}

// ParseBundle reads PEM text. The result carries its own error, since pods hold damaged bundles too.
func ParseBundle(text string) *Bundle {
	certs, err := parseCertificates(text)
	if err != nil {
		return &Bundle{ID: "damaged-" + digest([]byte(text))[:16], Err: err}
	}
	b := &Bundle{}
	for _, cert := range certs {
		b.Roots = append(b.Roots, Root{
			Fingerprint: digest(cert.Raw), Key: digest(slices.Concat(cert.RawSubject, cert.RawSubjectPublicKeyInfo)), Cert: cert,
		})
	}
	slices.SortFunc(b.Roots, func(x, y Root) int { return cmp.Compare(x.Fingerprint, y.Fingerprint) })
	b.Roots = slices.CompactFunc(b.Roots, func(x, y Root) bool { return x.Fingerprint == y.Fingerprint })
	b.ID = digest([]byte(strings.Join(b.Fingerprints(), ",")))[:16]
	return b
}

// Missing returns the bundle of a source that does not exist.
func Missing(what string) *Bundle {
	return &Bundle{ID: "missing", Err: errors.New(what + " is missing")}
}

func parseCertificates(text string) ([]*x509.Certificate, error) {
	if len(text) > maxBundle {
		return nil, errors.New("it is larger than 1 MiB")
	}
	var plain []byte
	blocks := 0
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.Trim(line, " \t\ufeff")
		if !strings.HasPrefix(line, "#") {
			// Files joined with cat run one block's end into the next one's beginning.
			plain = append(append(plain, strings.ReplaceAll(line, "----------", "-----\n-----")...), '\n')
			blocks += strings.Count(line, "-----BEGIN")
		}
	}
	var certs []*x509.Certificate
	for block, rest := pem.Decode(plain); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			return nil, errors.New("it holds a PEM block that is not a certificate")
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d is damaged: %w", len(certs)+1, err)
		}
		certs = append(certs, cert)
	}
	// pem.Decode skips a damaged block in silence, which would read as a root that was dropped.
	if len(certs) != blocks || len(certs) != bytes.Count(plain, []byte("-----END")) {
		return nil, errors.New("a PEM block in it is cut short or damaged")
	}
	if len(certs) == 0 {
		return nil, errors.New("it holds no PEM certificate")
	}
	return certs, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Fingerprints lists the roots in a stable order.
func (b *Bundle) Fingerprints() []string {
	return lo.Map(b.Roots, func(root Root, _ int) string { return root.Fingerprint })
}

// KeysID is equal for bundles that vouch for the same chains.
func (b *Bundle) KeysID() string {
	keys := lo.Map(b.Roots, func(root Root, _ int) string { return root.Key })
	slices.Sort(keys)
	return digest([]byte(strings.Join(slices.Compact(keys), ",")))[:16]
}

// Trusts reports whether the bundle holds a root with this Key that is valid now.
func (b *Bundle) Trusts(key string, now time.Time) bool {
	return slices.ContainsFunc(b.Roots, func(r Root) bool { return r.Key == key && r.Valid(now) })
}

// Fault says why no proxy could work with the bundle, or returns nil.
func (b *Bundle) Fault(now time.Time) error {
	if b.Err == nil && !slices.ContainsFunc(b.Roots, func(r Root) bool { return r.Valid(now) }) {
		return errors.New("none of its roots is valid now")
	}
	return b.Err
}
