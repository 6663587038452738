package k8s

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

const (
	// rediscovery is how soon a new CRD is noticed, and a cluster that has gone silent.
	rediscovery = 10 * time.Second
	// restFactor keeps indexing to a fifth of a core, however fast routes change.
	restFactor = 4
)

var errRouteAPIsChanged = errors.New("the cluster's route APIs have changed, and are being read again")

// FollowRoutes watches how outside traffic reaches pods, until the context ends. After each change it
// publishes an index as Routes would return it, or the reason why it cannot vouch for one. It never gives up.
func (c *Client) FollowRoutes(ctx context.Context, gates []settings.Gate, publish func(*routes.Index, error)) {
	for backoff := newBackoff(); ; {
		began := time.Now()
		err := c.followRoutes(ctx, gates, publish)
		if ctx.Err() != nil {
			return
		}
		publish(nil, err)
		if time.Since(began) > rediscovery {
			backoff = newBackoff()
		}
		pause(ctx, backoff.Step())
	}
}

// followRoutes lasts as long as the cluster answers, and serves the same APIs.
func (c *Client) followRoutes(ctx context.Context, gates []settings.Gate, publish func(*routes.Index, error)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	served, err := c.freshRouteAPIs(ctx)
	if err != nil {
		return err
	}
	go func() { cancel(c.awaitOtherRouteAPIs(ctx, served)) }()
	changed := newSignal()
	var mirrors []*mirror[routes.Record]
	for _, part := range served.parts(slices.Concat(entryKinds, linkKinds), []string{""}) {
		m := part.kind.mirror(c, part.query, changed.raise)
		if err := m.start(ctx); err != nil {
			return err
		}
		mirrors = append(mirrors, m)
	}
	for changed.raise(); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		}
		began := time.Now()
		publish(indexOf(mirrors, gates))
		pause(ctx, restFactor*time.Since(began))
	}
}

func (c *Client) freshRouteAPIs(ctx context.Context) (routeAPIs, error) {
	if err := c.Greet(ctx); err != nil {
		return nil, err
	}
	return c.routeAPIs(ctx)
}

func (c *Client) awaitOtherRouteAPIs(ctx context.Context, known routeAPIs) error {
	for pause(ctx, rediscovery) {
		served, err := c.freshRouteAPIs(ctx)
		if err != nil {
			return err
		}
		if !maps.Equal(served, known) {
			return errRouteAPIsChanged
		}
	}
	return ctx.Err()
}

func indexOf(mirrors []*mirror[routes.Record], gates []settings.Gate) (*routes.Index, error) {
	var s routes.Snapshot
	for _, m := range mirrors {
		for _, record := range m.all() {
			record.AddTo(&s)
		}
		if m.behind.Load() {
			return nil, fmt.Errorf("the watch of %s is broken; if that lasts, check the API server and the right to list and watch them", m.query)
		}
	}
	return routes.NewIndex(s, gates), nil
}
