package server

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"
)

// tlsConfig reads the pair for each handshake, so that a renewed certificate needs no restart.
// While the files disagree, in the middle of a renewal, the last good pair serves.
func tlsConfig(certFile, keyFile string) (*tls.Config, error) {
	first, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("REMESH_TLS_CERT_FILE and REMESH_TLS_KEY_FILE: %w; name a PEM certificate and its key", err)
	}
	var last atomic.Pointer[tls.Certificate]
	last.Store(&first)
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			if fresh, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil {
				last.Store(&fresh)
			}
			return last.Load(), nil
		},
	}, nil
}
