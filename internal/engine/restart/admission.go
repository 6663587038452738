package restart

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// budgetLag is how long a budget's status may trail the restart that has just finished under it.
const budgetLag = 3 * time.Second

// Admission is what the restarts of one pass must know of each other before they start. It is safe for concurrent use.
type Admission struct {
	// Halt, while it is set, keeps the restarts that have not patched yet from doing so.
	Halt atomic.Pointer[contract.Hold]
	// IssuerChanged is set when a new pod's certificate shows another issuer than the last survey inferred.
	IssuerChanged atomic.Bool

	mu            sync.Mutex
	budgetsUsed   map[fleet.ObjectName]time.Time
	meshDeadlines map[fleet.Mesh]time.Time
}

// NewAdmission admits every restart.
func NewAdmission() *Admission {
	return &Admission{budgetsUsed: map[fleet.ObjectName]time.Time{}, meshDeadlines: map[fleet.Mesh]time.Time{}}
}

// meshDeadline is when restarts stop waiting for a mesh. They share one timeout, from when the first began to wait.
func (a *Admission) meshDeadline(mesh fleet.Mesh, timeout time.Duration) (deadline time.Time, first bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	first = a.meshDeadlines[mesh].IsZero()
	if first {
		a.meshDeadlines[mesh] = time.Now().Add(timeout)
	}
	return a.meshDeadlines[mesh], first
}

// meshRecovered gives a fresh timeout to the restarts that are not waiting yet.
func (a *Admission) meshRecovered(mesh fleet.Mesh) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.meshDeadlines, mesh)
}

func (a *Admission) use(budgets []fleet.Budget) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, b := range budgets {
		a.budgetsUsed[fleet.ObjectName{Namespace: b.Namespace, Name: b.Name}] = time.Now()
	}
}

// justUsed reports whether a restart under one of the budgets has only just finished.
func (a *Admission) justUsed(budgets []fleet.Budget) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(budgets, func(b fleet.Budget) bool {
		return time.Since(a.budgetsUsed[fleet.ObjectName{Namespace: b.Namespace, Name: b.Name}]) < budgetLag
	})
}
