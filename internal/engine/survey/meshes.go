package survey

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/mesh/istio"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
	"github.com/remesh-dev/remesh/internal/decision/scope"
)

// LookAgain is how often a wait rereads what no watch covers, such as a mesh that is not installed yet.
const LookAgain = 3 * time.Second

// InScope returns the meshes that are installed, and that the scope has.
func InScope(meshes mesh.Set, in scope.Scope) mesh.Set {
	return slices.DeleteFunc(slices.Clone(meshes), func(m mesh.Mesh) bool {
		return !in.HasMesh(string(m.Name())) || len(m.Installs()) == 0
	})
}

// discover reads every mesh from the control planes' objects. Istio's webhook is called before Linkerd's.
func discover(cp *fleet.ControlPlane, namespaces map[string]*fleet.Namespace) mesh.Set {
	return mesh.Set{istio.Discover(cp, namespaces), linkerd.Discover(cp, namespaces)}
}

// Meshes is the meshes as they are now. It reads them again only after a watch says that they changed.
type Meshes struct {
	source       Source
	issuerSecret bool

	reading sync.Mutex
	cp      *fleet.ControlPlane
	meshes  mesh.Set
	// withCRDs is set from when a restart is in sight until the CRDs are seen Established.
	withCRDs, crdsSeen bool

	// current is false until the first reading, and after a change.
	current atomic.Bool
	mu      sync.Mutex
	changed chan struct{}
}

// NewMeshes reads nothing yet.
func NewMeshes(source Source, issuerSecret bool) *Meshes {
	return &Meshes{source: source, issuerSecret: issuerSecret, changed: make(chan struct{})}
}

// invalidate makes the next call of Get read again, and wakes those who wait for a change.
func (m *Meshes) invalidate() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Expire()
	close(m.changed)
	m.changed = make(chan struct{})
}

// Changes returns a channel that is closed at the next change.
func (m *Meshes) Changes() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changed
}

// Watch keeps them up to date until the context ends. Get must have succeeded before.
func (m *Meshes) Watch(ctx context.Context, live Live) {
	m.reading.Lock()
	defer m.reading.Unlock()
	live.NotifyControlPlane(ctx, m.cp, m.invalidate)
}

// Expire makes the next call of Get read again, for a verdict that must not rest on a watch that lags.
func (m *Meshes) Expire() { m.current.Store(false) }

// Get returns the meshes. It is safe for concurrent use.
func (m *Meshes) Get(ctx context.Context) (mesh.Set, error) {
	m.reading.Lock()
	defer m.reading.Unlock()
	if !m.current.Swap(true) {
		if err := m.read(ctx); err != nil {
			m.Expire()
			return nil, err
		}
	}
	return m.meshes, nil
}

// checkCRDs adds the CRDs to what makes a mesh ready. They are costly to read, so an idle pass does without.
// It reports whether that changed the meshes.
func (m *Meshes) checkCRDs(ctx context.Context) (pending bool, err error) {
	m.reading.Lock()
	defer m.reading.Unlock()
	if !m.withCRDs {
		m.withCRDs = true
		err = m.readCRDs(ctx, m.cp)
	}
	pending = len(m.cp.Pending) > 0
	if pending {
		m.Expire()
	}
	return pending, err
}

func (m *Meshes) readCRDs(ctx context.Context, cp *fleet.ControlPlane) (err error) {
	if !m.withCRDs || m.crdsSeen {
		return nil
	}
	// CRDs are cluster-wide, and an account with rights in a few namespaces still has the dry run.
	cp.Pending, err = m.source.PendingCRDs(ctx)
	if errors.Is(err, contract.ErrForbidden) {
		err = nil
	}
	m.crdsSeen = err == nil && len(cp.Pending) == 0
	return err
}

func (m *Meshes) read(ctx context.Context) error {
	cp, err := m.source.ControlPlane(ctx, m.issuerSecret)
	if err != nil {
		return err
	}
	if err := m.readCRDs(ctx, cp); err != nil {
		return err
	}
	homes := []string{}
	if namespace := linkerd.Namespace(cp); namespace != "" {
		homes = append(homes, namespace)
	}
	for _, roots := range istio.Roots(cp) {
		homes = append(homes, roots.Namespace)
	}
	namespaces, err := m.source.Namespaces(ctx, fleet.NewReducer(false), homes)
	if err != nil {
		return err
	}
	m.cp = cp
	m.meshes = discover(cp, namespaces)
	return nil
}
