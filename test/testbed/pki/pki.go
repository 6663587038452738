// Package pki makes throwaway certificates. Its functions return no errors: with in-memory P-256
// keys only a mistake in this package can fail, and that panics.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"net"
	"strings"
	"time"
)

const year = 365 * 24 * time.Hour

// Cert is a certificate with its key and the certificate that signed it.
type Cert struct {
	X509 *x509.Certificate
	Key  *ecdsa.PrivateKey
	// Parent is nil for a root.
	Parent *Cert
}

// Option alters a certificate before it is signed.
type Option func(*x509.Certificate)

// Subject sets the common name.
func Subject(name string) Option {
	return func(c *x509.Certificate) { c.Subject = pkix.Name{CommonName: name} }
}

// Valid sets the period of validity.
func Valid(from, until time.Time) Option {
	return func(c *x509.Certificate) {
		c.NotBefore = from
		c.NotAfter = until
	}
}

// ExpiresIn ends the validity d from now.
func ExpiresIn(d time.Duration) Option {
	return func(c *x509.Certificate) { c.NotAfter = time.Now().Add(d) }
}

// Expired ends the validity an hour ago.
func Expired() Option {
	return Valid(time.Now().Add(-25*time.Hour), time.Now().Add(-time.Hour))
}

// NewRoot makes a self-signed root for ten years. All roots share one subject unless told
// otherwise, as those made by following Linkerd's guide do.
func NewRoot(opts ...Option) *Cert {
	return sign(authority("root.linkerd.cluster.local", 10*year), newKey(), nil, opts)
}

// NewIssuer makes an intermediate under c, for one year.
func (c *Cert) NewIssuer(opts ...Option) *Cert {
	return sign(authority("identity.linkerd.cluster.local", year), newKey(), c, opts)
}

// Reissue makes another certificate for an authority's subject and key.
func (c *Cert) Reissue(opts ...Option) *Cert {
	return sign(authority(c.X509.Subject.CommonName, 10*year), c.Key, c.Parent, opts)
}

// NewLeaf makes a certificate under c for a DNS name or an IP address, for 24 hours.
func (c *Cert) NewLeaf(name string, opts ...Option) *Cert {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   time.Now().Add(-20 * time.Second),
		NotAfter:    time.Now().Add(24 * time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	return sign(template, newKey(), c, opts)
}

// Root returns the root that c descends from, or c itself.
func (c *Cert) Root() *Cert {
	if c.Parent == nil {
		return c
	}
	return c.Parent.Root()
}

// PEM encodes the certificate, with a final newline.
func (c *Cert) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.X509.Raw}))
}

// KeyPEM encodes the private key.
func (c *Cert) KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(c.Key))}))
}

// Fingerprint is the SHA-256 of the certificate, in hex.
func (c *Cert) Fingerprint() string {
	sum := sha256.Sum256(c.X509.Raw)
	return hex.EncodeToString(sum[:])
}

// TLS returns what a server presents: c and its intermediates, without the root.
func (c *Cert) TLS() tls.Certificate {
	served := tls.Certificate{PrivateKey: c.Key, Certificate: [][]byte{c.X509.Raw}}
	for parent := c.Parent; parent != nil && parent.Parent != nil; parent = parent.Parent {
		served.Certificate = append(served.Certificate, parent.X509.Raw)
	}
	return served
}

// ChainsTo reports whether c is valid now under one of the roots in a PEM bundle.
func (c *Cert) ChainsTo(bundle string) bool {
	roots := x509.NewCertPool()
	intermediates := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	for parent := c.Parent; parent != nil; parent = parent.Parent {
		intermediates.AddCert(parent.X509)
	}
	_, err := c.X509.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	return err == nil
}

// Bundle joins certificates in PEM.
func Bundle(certs ...*Cert) string {
	var bundle strings.Builder
	for _, cert := range certs {
		bundle.WriteString(cert.PEM())
	}
	return bundle.String()
}

func authority(name string, lifetime time.Duration) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name},
		// Backdated so that it covers the leaves that tests expire.
		NotBefore:             time.Now().Add(-72 * time.Hour),
		NotAfter:              time.Now().Add(lifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
}

func sign(template *x509.Certificate, key *ecdsa.PrivateKey, parent *Cert, opts []Option) *Cert {
	for _, opt := range opts {
		opt(template)
	}
	signer := template
	signerKey := key
	if parent != nil {
		signer = parent.X509
		signerKey = parent.Key
	}
	der := must(x509.CreateCertificate(rand.Reader, template, signer, key.Public(), signerKey))
	return &Cert{X509: must(x509.ParseCertificate(der)), Key: key, Parent: parent}
}

func newKey() *ecdsa.PrivateKey {
	return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic("pki: " + err.Error())
	}
	return value
}
