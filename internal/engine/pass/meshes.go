package pass

import (
	"context"
	"errors"
	"sync"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/mesh/istio"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
	"github.com/remesh-dev/remesh/k8s"
)

// discover reads every mesh from the control planes' objects. Istio's webhook is called before Linkerd's.
func discover(cp *fleet.ControlPlane, namespaces map[string]*fleet.Namespace) mesh.Set {
	return mesh.Set{istio.Discover(cp, namespaces), linkerd.Discover(cp, namespaces)}
}

// meshView is the meshes as they are now. It reads them again only after a watch says that they changed.
type meshView struct {
	client       Source
	issuerSecret bool

	reading sync.Mutex
	cp      *fleet.ControlPlane
	meshes  mesh.Set
	// withCRDs is set from when a restart is in sight until the CRDs are seen Established.
	withCRDs, crdsSeen bool

	mu      sync.Mutex
	stale   bool
	changed chan struct{}
}

func newMeshView(client Source, issuerSecret bool) *meshView {
	return &meshView{client: client, issuerSecret: issuerSecret, stale: true, changed: make(chan struct{})}
}

// invalidate makes the next call of get read again, and wakes those who wait for a change.
func (v *meshView) invalidate() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stale = true
	close(v.changed)
	v.changed = make(chan struct{})
}

// changes returns a channel that is closed at the next change.
func (v *meshView) changes() <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.changed
}

func (v *meshView) setStale(stale bool) (was bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	was = v.stale
	v.stale = stale
	return was
}

// watch keeps the view up to date until the context ends. get must have succeeded before.
func (v *meshView) watch(ctx context.Context, live *k8s.Client) {
	v.reading.Lock()
	defer v.reading.Unlock()
	live.NotifyControlPlane(ctx, v.cp, v.invalidate)
}

// refresh is get for a verdict that must not rest on a watch that lags.
func (v *meshView) refresh(ctx context.Context) (mesh.Set, error) {
	v.setStale(true)
	return v.get(ctx)
}

func (v *meshView) get(ctx context.Context) (mesh.Set, error) {
	v.reading.Lock()
	defer v.reading.Unlock()
	if v.setStale(false) {
		if err := v.read(ctx); err != nil {
			v.setStale(true)
			return nil, err
		}
	}
	return v.meshes, nil
}

// checkCRDs adds the CRDs to what makes a mesh ready. They are costly to read, so an idle pass does without.
// It reports whether that changed the meshes.
func (v *meshView) checkCRDs(ctx context.Context) (pending bool, err error) {
	v.reading.Lock()
	defer v.reading.Unlock()
	if !v.withCRDs {
		v.withCRDs = true
		err = v.readCRDs(ctx, v.cp)
	}
	pending = len(v.cp.Pending) > 0
	if pending {
		v.setStale(true)
	}
	return pending, err
}

func (v *meshView) readCRDs(ctx context.Context, cp *fleet.ControlPlane) (err error) {
	if !v.withCRDs || v.crdsSeen {
		return nil
	}
	// CRDs are cluster-wide, and an account with rights in a few namespaces still has the dry run.
	cp.Pending, err = v.client.PendingCRDs(ctx)
	if errors.Is(err, contract.ErrForbidden) {
		err = nil
	}
	v.crdsSeen = err == nil && len(cp.Pending) == 0
	return err
}

func (v *meshView) read(ctx context.Context) error {
	cp, err := v.client.ControlPlane(ctx, v.issuerSecret)
	if err != nil {
		return err
	}
	if err := v.readCRDs(ctx, cp); err != nil {
		return err
	}
	homes := []string{}
	if namespace := linkerd.Namespace(cp); namespace != "" {
		homes = append(homes, namespace)
	}
	for _, roots := range istio.Roots(cp) {
		homes = append(homes, roots.Namespace)
	}
	namespaces, err := v.client.Namespaces(ctx, fleet.NewReducer(false), homes)
	if err != nil {
		return err
	}
	v.cp = cp
	v.meshes = discover(cp, namespaces)
	return nil
}
