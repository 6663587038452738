package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/plan"
)

// Forecast gives the order and the rough length of the restarts that have not begun, or nil if there are none.
func (s *Schedule) Forecast() *contract.Forecast {
	if len(s.pending) == 0 {
		return nil
	}
	f := &contract.Forecast{Stages: []contract.Stage{}}
	steps := slices.Clone(s.pending)
	wave := s.currentWave()
	var canary []*plan.Step
	var total time.Duration
	first := slices.IndexFunc(steps, func(step *plan.Step) bool { return s.inTurn(step, wave) && s.canaryAllows(step, wave) })
	if first >= 0 && !s.proof.covers(steps[first]) {
		canary = append(canary, steps[first])
		f.Canary = steps[first].Workload.String()
		total = duration(steps[first])
		steps = slices.Delete(steps, first, first+1)
	}
	f.Canaries = s.canaries(slices.Concat(canary, steps), wave)
	for len(steps) > 0 {
		name := stage(steps[0])
		n := 1
		for n < len(steps) && stage(steps[n]) == name {
			n++
		}
		f.Stages = append(f.Stages, contract.Stage{Name: name, Workloads: n})
		total += stageDuration(steps[:n], s.settings.Concurrency)
		steps = steps[n:]
	}
	f.Seconds = int(total.Seconds())
	return f
}

func stage(s *plan.Step) string {
	switch {
	case s.Expect.ControlPlane:
		return "control plane"
	case s.IgnoresWaves():
		return "urgent"
	}
	return fmt.Sprintf("wave %d", s.Wave)
}

// stageDuration is the longest of three: the shared slots, one workload, or those that must take turns.
func stageDuration(steps []*plan.Step, concurrency int) time.Duration {
	var sum, longest time.Duration
	turns := map[string]time.Duration{}
	for _, s := range steps {
		shared := slices.Clone(s.Exposure.Routes)
		for _, budget := range s.Budgets {
			shared = append(shared, budget.Namespace+"/"+budget.Name)
		}
		if s.Expect.ControlPlane || s.Exposure.Unknown {
			shared = append(shared, "")
		}
		sum += duration(s)
		longest = max(longest, duration(s))
		for _, name := range shared {
			turns[name] += duration(s)
			longest = max(longest, turns[name])
		}
	}
	return max(longest, sum/time.Duration(concurrency))
}

// duration counts the batches in which the workload's pods are replaced.
func duration(s *plan.Step) time.Duration {
	w := s.Workload
	pods := max(1, w.Replicas)
	atOnce := max(1, w.Strategy.Surge+w.Strategy.Unavailable)
	switch {
	case s.Recipe.Evicts:
		pods = max(1, len(s.Stale))
		atOnce = 1
	case w.Strategy.Recreate:
		atOnce = pods
	}
	return time.Duration((pods+atOnce-1)/atOnce) * (contract.PodStart + w.MinReady)
}
