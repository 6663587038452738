package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
)

// Plan is what a pass would do. A dry run prints it, and a real pass carries it out.
type Plan struct {
	// Steps holds the workloads in scope that have a reason, and those anywhere whose attempt still matters.
	Steps []*Step
	// Current holds the other workloads in scope.
	Current []fleet.Ref
	Pods    int
	// Failures lists the failed restarts that count against MAX_FAILURES.
	Failures []fleet.Ref
	// Unseen counts the restarts in flight in namespaces that could not be read.
	Unseen int
	// Settled lists the entries of the state that no longer matter.
	Settled  []fleet.Ref
	Warnings []string
}

// Plan judges every workload of the snapshot.
func (p *Planner) Plan(snapshot *fleet.Snapshot, now time.Time) *Plan {
	plan := &Plan{}
	budgets := map[string][]fleet.Budget{}
	for _, budget := range snapshot.Budgets {
		budgets[budget.Namespace] = append(budgets[budget.Namespace], budget)
	}
	notes := notes{}
	for _, w := range snapshot.Workloads {
		ns := snapshot.Namespaces[w.Namespace]
		if ns == nil || ns.Terminating || w.Deleting {
			continue
		}
		step := p.Judge(ns, w, budgets[w.Namespace], now)
		if step.InScope {
			plan.Pods += len(w.Live())
			notes.about(step)
		}
		switch {
		case step.Standing != Clear, step.InScope && len(step.Reasons) > 0:
			plan.Steps = append(plan.Steps, step)
		case step.InScope:
			plan.Current = append(plan.Current, w.Ref)
		}
	}
	p.account(plan, snapshot, now)
	plan.Warnings = notes.warnings()
	return plan
}

// account sorts the state's entries into those that count and those that are over. A pass reads the
// namespace of every entry, whatever its scope.
func (p *Planner) account(plan *Plan, snapshot *fleet.Snapshot, now time.Time) {
	standings := map[fleet.Ref]Standing{}
	for _, step := range plan.Steps {
		if step.Standing != Clear {
			standings[step.Workload.Ref] = step.Standing
		}
		if step.Standing == InFlight && p.doomed(step, now) {
			plan.Failures = append(plan.Failures, step.Workload.Ref)
		}
	}
	for _, e := range p.State.Entries {
		switch seen := !slices.Contains(snapshot.Forbidden, e.Workload.Namespace); {
		case seen && standings[e.Workload] == Clear:
			plan.Settled = append(plan.Settled, e.Workload)
		case standings[e.Workload] == Failing, !seen && e.Failure != nil && !e.Failure.Cleared:
			plan.Failures = append(plan.Failures, e.Workload)
		case !seen && e.Failure == nil && now.Sub(e.Attempt.At) < p.Settings.RolloutTimeout:
			plan.Unseen++
		}
	}
}

// notes gathers the workloads that each warning is about, so that thousands make one line.
type notes map[string][]string

func (n notes) about(s *Step) {
	w := s.Workload
	add := func(text string) { n[text] = append(n[text], w.String()) }
	if _, damaged := ledger.LastAttempt(w); damaged {
		add("the annotation " + fleet.AttemptAnnotation + " is damaged, and is ignored")
	}
	if s.Unreadable {
		add("the proxy's image has a digest and no tag, so only DEEP can tell whether it is current")
	}
	if len(s.Reasons) == 0 && len(w.Pods) > 0 && s.Doubt != nil && s.Doubt.Cause == contract.UnknownRevision {
		add("pods have no proxy and would get none: " + s.Doubt.Detail)
	}
	if len(s.Reasons) > 0 && s.Hold == nil && len(movingImages(w)) > 0 {
		add("a restart may also ship new application code, since a tag that can move is pulled Always; pin the image by its digest")
	}
}

// movingImages takes any tag for one that can move, unless it is pinned by a digest.
func movingImages(w *fleet.Workload) (images []string) {
	for _, c := range w.Template.Containers {
		if c.PullAlways && !strings.Contains(c.Image, "@") && c.Image != "auto" && !slices.Contains(images, c.Image) {
			images = append(images, c.Image)
		}
	}
	return images
}

func (n notes) warnings() (warnings []string) {
	for _, text := range slices.Sorted(maps.Keys(n)) {
		warnings = append(warnings, fmt.Sprintf("%s: %s", words.Join(n[text], 3), text))
	}
	return warnings
}
