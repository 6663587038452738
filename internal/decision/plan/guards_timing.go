package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/window"
)

// These guards ask whether now is the time, given the workload's state and its past.

func earlierFailure(s subject) *contract.Hold {
	if s.AttemptState != Failing {
		return nil
	}
	failure := s.Entry.Failure.Hold
	if failure.Cause == contract.Crash || failure.Cause == contract.Timeout || len(s.Reasons) == 0 {
		return &failure
	}
	return hold(contract.NoEffect,
		fmt.Sprintf("the restart at %s changed nothing (%s: %s)", date(s.Entry.Attempt.At), failure.Cause, failure.Detail), failure.NextStep)
}

func tooManyAttempts(s subject) *contract.Hold {
	last, _ := ledger.LastAttempt(s.Workload)
	recent := last.Within(s.now)
	if len(recent) < ledger.MaxPerDay {
		return nil
	}
	return hold(contract.TooManyAttempts, fmt.Sprintf("it was restarted %d times since %s", len(recent), date(recent[0])),
		fmt.Sprintf("Find what keeps changing the mesh. Then wait a day, or: kubectl annotate %s %s-", s.Workload.Kubectl(), fleet.AttemptAnnotation))
}

func rolloutInProgress(s subject) *contract.Hold {
	w := s.Workload
	if !w.Rolling() {
		return nil
	}
	detail := fmt.Sprintf("a rollout is under way: %d of %d pods updated", w.Status.Updated, w.Replicas)
	return hold(contract.RolloutInProgress, cmp.Or(w.Status.Unfinished, detail), "A later pass will look again. To follow it: kubectl get "+w.Kubectl()+" -w")
}

func unhealthy(s subject) *contract.Hold {
	w := s.Workload
	if w.Healthy() {
		return nil
	}
	detail := fmt.Sprintf("%d of %d pods are available", w.Status.Available, w.Replicas)
	if pod := w.Unready(); pod != nil {
		detail = pod.Describe()
	}
	return hold(contract.Unhealthy, detail, "A later pass restarts it once it is healthy. To see why it is not: kubectl describe "+w.Kubectl())
}

// covering returns the budgets that select the workload's pods.
func covering(budgets []fleet.Budget, w *fleet.Workload) (found []fleet.Budget) {
	for _, budget := range budgets {
		selects := func(p *fleet.Pod) bool { return budget.Selector.Matches(labels.Set(p.Labels)) }
		if budget.Namespace == w.Namespace && slices.ContainsFunc(w.Pods, selects) {
			found = append(found, budget)
		}
	}
	return found
}

func disruptionBudget(s subject) *contract.Hold {
	for _, budget := range s.Budgets {
		if budget.Allowed < 1 && s.TakesPodDown() {
			return budgetHold(fmt.Sprintf("the restart takes a pod down, and PodDisruptionBudget %s allows none", budget.Name), budget.Namespace)
		}
	}
	return nil
}

func budgetHold(detail, namespace string) *contract.Hold {
	return hold(contract.DisruptionBudget, detail, "Add a replica or loosen the budget. To see it: kubectl get pdb -n "+namespace)
}

func outsideWindow(s subject) *contract.Hold { return ClosedWindow(s.planner.Settings.Window, s.now) }

// ClosedWindow returns the hold of a window that is closed now, or nil.
func ClosedWindow(schedule window.Schedule, now time.Time) *contract.Hold {
	if schedule.Open(now) {
		return nil
	}
	return hold(contract.Window, fmt.Sprintf("the window %s is closed", schedule),
		fmt.Sprintf("It opens at %s. To restart now: remesh run --window always", date(schedule.Next(now))))
}

// PausedHold defers a restart to the stop switch.
func PausedHold(since string) *contract.Hold {
	return hold(contract.Stopped, "remesh was paused at "+since, "remesh resume")
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }
