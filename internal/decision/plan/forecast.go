package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
)

// Forecast gives the order and the rough length of the restarts that have not begun, or nil if there are none.
func (q *Queue) Forecast() *contract.Forecast {
	if len(q.pending) == 0 {
		return nil
	}
	f := &contract.Forecast{Stages: []contract.Stage{}}
	steps := slices.Clone(q.pending)
	var total time.Duration
	front := q.front()
	if i := slices.IndexFunc(steps, func(s *Step) bool { return front.admits(s) && q.mayTry(s, front) }); i >= 0 && q.unproved(steps[i]) {
		f.Canary = steps[i].Workload.String()
		total = steps[i].duration()
		steps = slices.Delete(steps, i, i+1)
	}
	for len(steps) > 0 {
		name := steps[0].stage()
		n := 1
		for n < len(steps) && steps[n].stage() == name {
			n++
		}
		f.Stages = append(f.Stages, contract.Stage{Name: name, Workloads: n})
		total = total + stageDuration(steps[:n], q.settings.Concurrency)
		steps = steps[n:]
	}
	f.Seconds = int(total.Seconds())
	return f
}

func (s *Step) stage() string {
	switch {
	case s.Expect.ControlPlane:
		return "control plane"
	case s.ignoresWaves():
		return "urgent"
	}
	return fmt.Sprintf("wave %d", s.Wave)
}

// stageDuration is that of the busiest lane: the shared slots, one workload, or those that must take turns.
func stageDuration(steps []*Step, concurrency int) time.Duration {
	var sum, longest time.Duration
	turns := map[string]time.Duration{}
	for _, s := range steps {
		lanes := slices.Clone(s.Exposure.Routes)
		for _, budget := range s.Budgets {
			lanes = append(lanes, budget.Namespace+"/"+budget.Name)
		}
		if s.Expect.ControlPlane || s.Exposure.Unknown {
			lanes = append(lanes, "")
		}
		sum += s.duration()
		longest = max(longest, s.duration())
		for _, lane := range lanes {
			turns[lane] += s.duration()
			longest = max(longest, turns[lane])
		}
	}
	return max(longest, sum/time.Duration(concurrency))
}

// duration counts the batches in which the workload's pods are replaced.
func (s *Step) duration() time.Duration {
	w := s.Workload
	pods := max(1, w.Replicas)
	atOnce := max(1, w.Strategy.Surge+w.Strategy.Unavailable)
	switch {
	case s.Method == ledger.Evict:
		pods = max(1, len(s.Stale))
		atOnce = 1
	case w.Strategy.Recreate:
		atOnce = pods
	}
	return time.Duration((pods+atOnce-1)/atOnce) * (contract.PodStart + w.MinReady)
}
