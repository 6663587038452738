package probe

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/trust"
)

const maxHandshake = 64 << 10

// handshake gets a Linkerd proxy's chain, which it shows on its admin port to whoever asks for its name.
func (p *Prober) handshake(conn net.Conn, identity string) (*trust.Leaf, error) {
	client := tls.Client(bound(conn, maxHandshake), &tls.Config{
		ServerName: identity, MinVersion: tls.VersionTLS13,
		// An expired or untrusted chain is what we look for, and nothing is sent over the connection.
		InsecureSkipVerify: true,
		// For the same reason, the costlier post-quantum key exchange is not offered.
		CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256},
	})
	if err := client.Handshake(); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	chain := client.ConnectionState().PeerCertificates
	leaf := chain[0]
	if !slices.Contains(leaf.DNSNames, identity) && leaf.Subject.CommonName != identity {
		// The IP may belong to another pod by now.
		return nil, fmt.Errorf("the certificate is not that of %s", identity)
	}
	return &trust.Leaf{Issued: leaf.NotBefore, Expires: leaf.NotAfter, Issuer: p.issuer(chain[1:])}, nil
}

// issuer returns one value for each distinct chain, so that its root is worked out once.
func (p *Prober) issuer(chain []*x509.Certificate) *trust.Issuer {
	if len(chain) == 0 {
		return nil
	}
	var key []byte
	for _, cert := range chain {
		key = append(key, cert.Raw...)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.issuers[string(key)] == nil {
		p.issuers[string(key)] = &trust.Issuer{Chain: slices.Clone(chain)}
	}
	return p.issuers[string(key)]
}
