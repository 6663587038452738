package pass

import (
	"cmp"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// timeLeft is how long flights still wait for the mesh. They share one READY_TIMEOUT, from when the first
// began to wait; a restart that gets through starts that afresh, but not for a flight that is waiting already.
func (f *flight) timeLeft() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.patience[f.step.Mesh].IsZero() && f.givesUp.IsZero() {
		f.patience[f.step.Mesh] = time.Now().Add(f.settings.ReadyTimeout)
		f.log.Info().Str("mesh", string(f.step.Mesh)).Stringer("for", f.settings.ReadyTimeout).Msg("waiting for the mesh")
	}
	f.givesUp = cmp.Or(f.givesUp, f.patience[f.step.Mesh])
	return time.Until(f.givesUp)
}

func (f *flight) meshRecovered() {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.patience, f.step.Mesh)
	f.givesUp = time.Time{}
}

// sharesBudget reports whether a restart under one of the workload's budgets has only just finished.
func (f *flight) sharesBudget() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, budget := range f.step.Budgets {
		if time.Since(f.budgetsUsed[fleet.ObjectName{Namespace: budget.Namespace, Name: budget.Name}]) < budgetLag {
			return true
		}
	}
	return false
}

func (f *flight) usedBudgets() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, budget := range f.step.Budgets {
		f.budgetsUsed[fleet.ObjectName{Namespace: budget.Namespace, Name: budget.Name}] = time.Now()
	}
}
