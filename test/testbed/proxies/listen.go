package proxies

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// longestConnection bounds a client that never hangs up.
const longestConnection = 2 * time.Minute

func (s *Set) listen(p *proxy) error {
	if p.listener != nil {
		return nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(p.pod.Status.PodIP, fmt.Sprint(p.port)))
	if err != nil {
		return fmt.Errorf("serve the proxy of %s/%s: %w", p.pod.Namespace, p.pod.Name, err)
	}
	p.listener = listener
	go func() {
		alive, stop := context.WithCancel(context.Background())
		defer stop()
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go s.answer(alive, p, connection)
		}
	}()
	return nil
}

func (s *Set) answer(alive context.Context, p *proxy, connection net.Conn) {
	defer connection.Close()
	defer context.AfterFunc(alive, func() { _ = connection.Close() })()
	_ = connection.SetDeadline(time.Now().Add(longestConnection))
	route := Direct
	if connection.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap() == s.node {
		route = PortForward
	}

	s.mu.Lock()
	s.connections[route]++
	silent := s.blackhole != nil && s.blackhole(p.pod, route)
	expires := p.leaf.issued.Add(lifetime)
	var certificate *pki.Cert
	if p.identity != "" {
		certificate = p.certificate()
	}
	s.mu.Unlock()

	switch {
	case silent:
		_, _ = io.Copy(io.Discard, connection)
	case p.identity == "":
		answerMetrics(connection, expires)
	case certificate != nil:
		answerHandshake(connection, p.identity, certificate)
	}
}

func answerHandshake(connection net.Conn, identity string, leaf *pki.Cert) {
	server := tls.Server(connection, &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName != identity {
				return nil, errors.New("not this proxy's identity")
			}
			return new(leaf.TLS()), nil
		},
	})
	// The first read shakes hands; the rest waits for the client to hang up.
	_, _ = io.Copy(io.Discard, server)
}

const metrics = `# HELP istio_agent_cert_expiry_seconds The time remaining, in seconds, before the certificate chain will expire.
# TYPE istio_agent_cert_expiry_seconds gauge
istio_agent_cert_expiry_seconds{resource_name="default"} %g
# TYPE envoy_server_live gauge
envoy_server_live{} 1
`

func answerMetrics(connection net.Conn, expires time.Time) {
	request, err := http.ReadRequest(bufio.NewReader(connection))
	if err != nil {
		return
	}
	response := http.Response{StatusCode: http.StatusNotFound, ProtoMajor: 1, ProtoMinor: 1, Close: true}
	if request.URL.Path == "/stats/prometheus" {
		body := fmt.Sprintf(metrics, time.Until(expires).Seconds())
		response.StatusCode = http.StatusOK
		response.Header = http.Header{"Content-Type": {"text/plain; version=0.0.4"}}
		response.Body = io.NopCloser(strings.NewReader(body))
		response.ContentLength = int64(len(body))
	}
	_ = response.Write(connection)
}
