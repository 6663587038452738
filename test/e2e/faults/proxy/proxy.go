// Package proxy stands between a client and a real API server, and spoils the requests that a test chooses.
package proxy

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Fault answers a request in its own way. server is the rest of the way to the API server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Rule is a fault in force.
type Rule struct {
	match Match
	fault Fault
	hits  atomic.Int64
	off   atomic.Bool
}

// Hits counts the requests that met the fault.
func (r *Rule) Hits() int { return int(r.hits.Load()) }

// Lift ends the fault.
func (r *Rule) Lift() { r.off.Store(true) }

// Proxy serves HTTP/2 over TLS on loopback, as an API server does.
type Proxy struct {
	server   *httptest.Server
	upstream *httputil.ReverseProxy
	requests atomic.Int64
	writes   atomic.Int64

	mu    sync.Mutex
	rules []*Rule
	// watching ends when the open watches are to break.
	watching context.Context
	cut      context.CancelFunc
}

// Start proxies the cluster of one kubeconfig, and writes another that leads through the proxy.
func Start(from, to string) (*Proxy, error) {
	config, err := clientcmd.LoadFromFile(from)
	if err != nil {
		return nil, err
	}
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	target, err := url.Parse(cluster.Server)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: cluster.CertificateAuthorityData}})
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{upstream: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { hangUp() },
	}}
	p.watching, p.cut = context.WithCancel(context.Background())
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = quiet
	p.server.StartTLS()
	cluster.Server = p.server.URL
	cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return p, clientcmd.WriteToFile(*config, to)
}

// Close ends the proxy.
func (p *Proxy) Close() {
	p.DropConnections()
	p.server.Close()
}

// Inject puts a fault in the way of the requests that match. Later faults are nearer to the client.
func (p *Proxy) Inject(match Match, fault Fault) *Rule {
	p.mu.Lock()
	defer p.mu.Unlock()
	rule := &Rule{match: match, fault: fault}
	p.rules = append(p.rules, rule)
	return rule
}

// BreakWatches cuts every open watch short.
func (p *Proxy) BreakWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.watching, p.cut = context.WithCancel(context.Background())
}

// DropConnections closes the clients' connections, with whatever is under way on them.
func (p *Proxy) DropConnections() { p.server.CloseClientConnections() }

// Requests counts all that have come.
func (p *Proxy) Requests() int { return int(p.requests.Load()) }

// Writing reports whether a write is on its way.
func (p *Proxy) Writing() bool { return p.writes.Load() > 0 }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.requests.Add(1)
	p.mu.Lock()
	rules := slices.Clone(p.rules)
	watching := p.watching
	p.mu.Unlock()
	if Writes(r) {
		p.writes.Add(1)
		defer p.writes.Add(-1)
	}
	if Watches(r) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(watching, cancel)()
		r = r.WithContext(ctx)
	}
	var handler http.Handler = http.HandlerFunc(p.forward)
	for _, rule := range rules {
		handler = rule.before(handler)
	}
	handler.ServeHTTP(w, r)
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	if Writes(r) {
		// A write that has left is not called back by its sender's death.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(ctx)
	}
	p.upstream.ServeHTTP(w, r)
}

func (r *Rule) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.off.Load() || !r.match(request) {
			next.ServeHTTP(w, request)
			return
		}
		r.hits.Add(1)
		r.fault(w, request, next)
	})
}

// hangUp resets the request's stream.
func hangUp() { panic(http.ErrAbortHandler) }
