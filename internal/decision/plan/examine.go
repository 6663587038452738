package plan

import (
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// Examine is Judge for a person who asks: it prepares the guards' inputs even where there is no reason to restart.
func (p *Planner) Examine(ns *fleet.Namespace, w *fleet.Workload, budgets []fleet.Budget, now time.Time) *Step {
	s := p.Judge(ns, w, budgets, now)
	p.prepare(s, budgets, now)
	return s
}
