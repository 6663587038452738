// Package server takes CloudEvents over HTTP, and serves the probes and the metrics.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/remesh-dev/remesh/function"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/entry/access"
	"github.com/remesh-dev/remesh/internal/output/metrics"
	"github.com/remesh-dev/remesh/internal/output/notify"
)

const (
	defaultReadTimeout = 30 * time.Second
	// drainTimeout lets an interrupted pass report and deliver, inside the manifests' 60 s of grace.
	drainTimeout = notify.DeliveryTimeout + 20*time.Second
)

// Server is remesh serve.
type Server struct {
	Settings settings.Settings
	Guard    *access.Guard
	Function *function.Function
	Metrics  *metrics.Metrics
	Log      zerolog.Logger
	// ReadTimeout is the time that a sender has for a whole request, and a third of it for the headers.
	ReadTimeout time.Duration

	large    *semaphore.Weighted
	stopping atomic.Bool
}

// Listen opens the address that the settings allow, with TLS if they name a certificate.
func Listen(s settings.Events) (net.Listener, error) {
	address, err := access.Address(s)
	if err != nil {
		return nil, err
	}
	var config *tls.Config
	if s.TLSCertFile != "" {
		config, err = tlsConfig(s.TLSCertFile, s.TLSKeyFile)
		if err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	return listener, nil
}

// Serve answers until ctx ends. Then it interrupts the passes, and returns once every sender has its answer.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.large = semaphore.NewWeighted(largeBodies)
	readTimeout := cmp.Or(s.ReadTimeout, defaultReadTimeout)
	// There is no WriteTimeout, which would run from the request's start: a pass can last hours.
	server := &http.Server{
		Handler: s.routes(), ReadHeaderTimeout: readTimeout / 3, ReadTimeout: readTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: log.New(s.Log, "", 0),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	s.Log.Info().Str("address", listener.Addr().String()).Msg("listening for events")
	var failure error
	select {
	case failure = <-ended:
	case <-ctx.Done():
	}
	s.stopping.Store(true)
	s.Log.Info().Msg("shutting down")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	return errors.Join(failure, s.Function.Stop(drain), server.Shutdown(drain))
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", s.takeEvent)
	mux.Handle("GET /metrics", s.Metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	// Readiness does not ask the cluster: a sender learns more from a 503 with a cause than from no endpoint.
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if s.stopping.Load() {
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
