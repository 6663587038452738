// Package sink delivers summary events over HTTP, as a Knative SinkBinding describes.
package sink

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

	"github.com/remesh-dev/remesh/internal/settings"
	"github.com/remesh-dev/remesh/internal/transport/access"
	"github.com/remesh-dev/remesh/internal/transport/post"
)

// Patience is the longest that a delivery takes. The manifests' grace periods leave room for it.
const Patience = 30 * time.Second

// bundleDir is where a SinkBinding mounts the cluster's trust bundles.
const bundleDir = "/knative-custom-certs"

// Sink is where summaries go.
type Sink struct {
	settings  settings.Events
	bundleDir string
}

// New returns the configured sink, without contacting it.
func New(s settings.Events) Sink { return Sink{settings: s, bundleDir: bundleDir} }

// Deliver returns nil once the sink has acknowledged the event.
func (s Sink) Deliver(ctx context.Context, e event.Event) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	target := post.Target{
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
	token, err := access.ReadToken(s.settings.SinkTokenFile)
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
