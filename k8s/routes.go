package k8s

import (
	"context"
	"sync"

	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Routes reads how outside traffic reaches the pods of the named namespaces, or of all for nil. Routes and
// gateways are read everywhere. Where none of their APIs is served it makes no call, and returns nil.
func (c *Client) Routes(ctx context.Context, gates []settings.Gate, namespaces []string) (*routes.Index, error) {
	served, err := c.routeAPIs(ctx)
	if err != nil || len(served) == 0 {
		return nil, err
	}
	if namespaces == nil {
		namespaces = []string{""}
	}
	var s routes.Snapshot
	if err := c.readRouteParts(ctx, &s, served.parts(entryKinds, namespaces)); err != nil {
		return nil, err
	}
	// A mesh brings the CRDs along for routes of its own, so most clusters that have them stop here.
	if len(s.Routes) > 0 || len(s.Exports) > 0 {
		if err := c.readRouteParts(ctx, &s, served.parts(linkKinds, namespaces)); err != nil {
			return nil, err
		}
	}
	return routes.NewIndex(s, gates), nil
}

func (c *Client) readRouteParts(ctx context.Context, s *routes.Snapshot, parts []routePart) error {
	var mu sync.Mutex
	return each(ctx, parts, func(ctx context.Context, part routePart) error {
		records, err := part.kind.list(ctx, c, part.query)
		mu.Lock()
		defer mu.Unlock()
		for _, record := range records {
			record.AddTo(s)
		}
		return err
	})
}
