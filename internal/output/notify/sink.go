// Package notify delivers summary events over HTTP, as a Knative SinkBinding describes.
package notify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

// DeliveryTimeout is the longest that a delivery takes. The manifests' grace periods leave room for it.
const DeliveryTimeout = 30 * time.Second

// bundleDir is where a SinkBinding mounts the cluster's trust bundles.
const bundleDir = "/knative-custom-certs"

// Sink is where summaries go.
type Sink struct {
	settings  settings.Events
	bundleDir string
}

// NewSink returns the configured sink, without contacting it.
func NewSink(s settings.Events) Sink { return Sink{settings: s, bundleDir: bundleDir} }

// Deliver returns nil once the sink has acknowledged the event.
func (s Sink) Deliver(ctx context.Context, e event.Event) error {
	ctx, cancel := context.WithTimeout(ctx, DeliveryTimeout)
	defer cancel()
	target := Target{
		URL: s.settings.Sink, Token: s.token, Roots: s.roots(),
		Attempts: 5, Backoff: 200 * time.Millisecond, AttemptTimeout: 10 * time.Second,
		// What Knative's own senders retry: an address that is not ready yet answers 404.
		AlsoRetry: []int{http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict},
	}
	if _, err := target.Send(ctx, e); err != nil {
		return fmt.Errorf("the sink did not take the summary: %w; check REMESH_SINK or K_SINK", err)
	}
	return nil
}

// token is read for each attempt, since Knative replaces it every hour.
func (s Sink) token() (string, error) {
	token, err := cloudevent.ReadToken(s.settings.SinkTokenFile)
	if errors.Is(err, fs.ErrNotExist) && s.settings.SinkTokenFile == settings.KnativeTokenFile {
		return "", nil
	}
	return token, err
}

// roots passes over what it cannot read: the mount also holds folders, and a missing root shows in the handshake.
func (s Sink) roots() []byte {
	roots := []byte(s.settings.SinkRoots)
	files, _ := filepath.Glob(filepath.Join(s.bundleDir, "*"))
	for _, file := range files {
		if pem, err := os.ReadFile(file); err == nil {
			roots = append(append(roots, '\n'), pem...)
		}
	}
	return roots
}
