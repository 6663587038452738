package schedule_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/recipe"
	"github.com/remesh-dev/remesh/internal/decision/schedule"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

func TestAForecastCountsWhatRestartsWaitFor(t *testing.T) {
	proved := ledger.State{Canaries: []ledger.Target{{}}}
	for name, c := range map[string]struct {
		state ledger.State
		edit  func(i int, s *plan.Step)
		want  string
	}{
		"a canary goes first":     {ledger.State{}, nil, "shop/Deployment/app-0 [{wave 0 3}] 1m15s"},
		"restarts share slots":    {proved, nil, " [{wave 0 4}] 1m0s"},
		"waves take turns":        {proved, func(i int, s *plan.Step) { s.Wave = i / 3 }, " [{wave 0 3} {wave 1 1}] 1m15s"},
		"the urgent go ahead":     {proved, func(i int, s *plan.Step) { s.Urgent = i > 1 }, " [{urgent 2} {wave 0 2}] 1m0s"},
		"one budget takes turns":  {proved, func(_ int, s *plan.Step) { s.Budgets = []fleet.Budget{{Name: "all"}} }, " [{wave 0 4}] 2m0s"},
		"pods go batch by batch":  {proved, func(i int, s *plan.Step) { s.Workload.Replicas += i / 3 * 9 }, " [{wave 0 4}] 5m0s"},
		"minReadySeconds is kept": {proved, func(_ int, s *plan.Step) { s.Workload.MinReady = time.Minute }, " [{wave 0 4}] 3m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			var p plan.Plan
			for i := range 4 {
				step := &plan.Step{
					Finding: mesh.Finding{Reasons: []contract.Reason{contract.ProxyOutdated}}, InScope: true, Recipe: recipe.Of(ledger.Restamp),
					Workload: &fleet.Workload{Ref: fleet.Ref{Namespace: "shop", Kind: fleet.Deployment, Name: fmt.Sprint("app-", i)}, Replicas: 1},
				}
				p.Steps = append(p.Steps, step)
				if c.edit != nil {
					c.edit(i, step)
				}
			}
			f := schedule.New(&p, schedule.Holds{}, settings.Settings{Concurrency: 2, MaxFailures: 3}, c.state).Forecast()
			if got := fmt.Sprintf("%s %v %s", f.Canary, f.Stages, time.Duration(f.Seconds)*time.Second); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
