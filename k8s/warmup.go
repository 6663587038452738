package k8s

import (
	"errors"
	"net/http"
	"sync"
	"time"
)

// warmUp is how long an API server that is back may still refuse everyone: it serves before it has loaded the roles.
const warmUp = 5 * time.Second

var errWarmingUp = errors.New("the API server is only just back, and refuses requests")

// warmUpGuard turns the refusals that follow an outage into faults of the connection, which are tried again.
// Believed, they would skip a dry run, block a workload or hide a namespace.
type warmUpGuard struct {
	next http.RoundTripper

	mu   sync.Mutex
	down bool
	back time.Time
}

func guardWarmUp(next http.RoundTripper) http.RoundTripper { return &warmUpGuard{next: next} }

func (g *warmUpGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.next.RoundTrip(request)
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil {
		g.down = g.down || request.Context().Err() == nil
		return nil, err
	}
	if g.down {
		g.down = false
		g.back = time.Now()
	}
	if code := response.StatusCode; (code == http.StatusUnauthorized || code == http.StatusForbidden) && time.Since(g.back) < warmUp {
		_ = response.Body.Close()
		return nil, errWarmingUp
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (g *warmUpGuard) WrappedRoundTripper() http.RoundTripper { return g.next }
