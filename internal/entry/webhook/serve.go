package webhook

import (
	"context"
	"log"
	"net"
	"net/http"
	"time"
)

// timeout is far above the three seconds that the API server waits for an answer.
const timeout = 10 * time.Second

// Serve answers until ctx ends, and returns once the reviews under way are answered.
func (h *Webhook) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: h.handler(), ReadTimeout: timeout, WriteTimeout: timeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: log.New(h.log, "", 0),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	h.log.Info().Str("address", listener.Addr().String()).Msg("listening for admission reviews")
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	return server.Shutdown(drain)
}
