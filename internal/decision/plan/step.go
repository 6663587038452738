// Package plan decides what a pass may restart. It takes records and the time.
package plan

import (
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/recipe"
	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// unreadyFor is how long a pod or proxy must have been unready to make a restart urgent.
const unreadyFor = 10 * time.Minute

// Planner holds what every decision rests on. Its methods change nothing.
type Planner struct {
	// Settings has the pass's own Scope, narrowed by its event.
	Settings  settings.Settings
	Meshes    mesh.Set
	Evidence  mesh.Evidence
	State     ledger.State
	Placement fleet.Placement
	// Exposure is nil in a cluster without routes.
	Exposure func(*fleet.Workload) routes.Exposure
	// Self is the pod that remesh runs in.
	Self fleet.ObjectName
}

// Step is one workload with the verdict on it.
type Step struct {
	mesh.Finding
	Workload  *fleet.Workload
	Namespace *fleet.Namespace
	Target    ledger.Target
	InScope   bool
	// Hold is nil when the workload may restart.
	Hold *contract.Hold

	Recipe   recipe.Recipe
	Wave     int
	Urgent   bool
	Budgets  []fleet.Budget
	Exposure routes.Exposure

	// Entry is the workload's unfinished or failed attempt, and AttemptState what has become of it.
	Entry        *ledger.Entry
	AttemptState AttemptState

	choices choices
}

// Judge diagnoses a workload and applies the guards. budgets must hold those of its namespace.
func (p *Planner) Judge(ns *fleet.Namespace, w *fleet.Workload, budgets []fleet.Budget, now time.Time) *Step {
	s := p.Diagnose(ns, w, now)
	s.Entry, s.AttemptState = p.attemptState(s, now)
	if len(s.Reasons) == 0 && s.AttemptState == Clear {
		return s
	}
	p.prepare(s, budgets, now)
	for _, verdict := range p.Verdicts(s, now) {
		if verdict.Hold != nil && !verdict.Waived {
			s.Hold = verdict.Hold
			break
		}
	}
	return s
}

// Diagnose finds a workload's reasons and target, and applies no guard.
func (p *Planner) Diagnose(ns *fleet.Namespace, w *fleet.Workload, now time.Time) *Step {
	s := &Step{Finding: p.Meshes.Diagnose(ns, w, p.Evidence, now), Workload: w, Namespace: ns}
	scope := p.Settings.Scope
	s.InScope = scope.HasNamespace(ns.Name, ns.Labels) && scope.Selector.Matches(w.Labels) && scope.HasMesh(string(s.Mesh))
	s.Target = p.target(s.Finding)
	return s
}

func (p *Planner) target(f mesh.Finding) ledger.Target {
	t := ledger.Target{Mesh: f.Mesh}
	if !f.Expect.Inject {
		return t
	}
	t.Version = f.Expect.Version
	t.Revision = f.Expect.Revision
	t.IssuerRoot = p.Evidence.Trust[f.Mesh].Verdict.Memory.IssuerRoot
	if f.Expect.ControlPlane {
		// Its pods say nothing about what the injector serves, so they are no canary for that.
		t.Version = "control-plane"
	}
	if f.Expect.Anchors != nil {
		t.Anchors = f.Expect.Anchors.ID
	} else {
		t.Anchors = p.Evidence.Trust[f.Mesh].Verdict.Memory.Bundle
	}
	return t
}

func (p *Planner) prepare(s *Step, budgets []fleet.Budget, now time.Time) {
	w := s.Workload
	s.choices = readChoices(p.Settings, s.Namespace, w)
	s.Wave = s.choices.wave
	s.Recipe = recipe.For(w, s.choices.method == settings.MethodEvict)
	s.Urgent = p.urgent(s, now)
	s.Budgets = covering(budgets, w)
	if p.Exposure != nil {
		s.Exposure = p.Exposure(w)
	}
}

func (p *Planner) urgent(s *Step, now time.Time) bool {
	longUnready := func(pod *fleet.Pod) bool { return !pod.Ready && now.Sub(pod.Since) > unreadyFor }
	proxyUnhealthy := func(pod *fleet.Pod) bool {
		return !pod.Ready && (pod.Trouble.ProxyCrashing || pod.Trouble.ProxyUnready && longUnready(pod))
	}
	if p.Evidence.Trust[s.Mesh].Verdict.Down {
		return true
	}
	return slices.ContainsFunc(p.Settings.Urgent, func(trigger settings.Urgency) bool {
		switch trigger {
		case settings.ProxyUnhealthy:
			// A proxy that is current and unhealthy would come back the same.
			return slices.ContainsFunc(s.Stale, proxyUnhealthy)
		case settings.Unhealthy:
			return slices.ContainsFunc(s.Workload.Live(), longUnready)
		default:
			return s.Has(contract.Reason(trigger))
		}
	})
}

// TakesPodDown reports whether an old pod leaves before its replacement is Ready.
func (s *Step) TakesPodDown() bool {
	return !s.Recipe.FollowsStrategy || s.Workload.Strategy.Unavailable > 0
}

// Exposed reports whether outside traffic reaches the workload, or may.
func (s *Step) Exposed() bool { return len(s.Exposure.Routes) > 0 || s.Exposure.Unknown }

// Report describes the step for the summary: as planned, or with its hold.
func (s *Step) Report() contract.Workload { return s.Row(contract.Planned).Held(s.Hold) }

// Row describes the step with the given result, whatever holds it.
func (s *Step) Row(result contract.Result) contract.Workload {
	w := s.Workload
	r := contract.Workload{
		Namespace: w.Namespace, Kind: string(w.Kind), Name: w.Name, Mesh: string(s.Mesh), Reasons: s.Reasons, From: s.From, To: s.To(),
		Result: result, Wave: s.Wave, Pods: len(s.Stale), Fields: s.Fields, ExposedBy: s.Exposure.Via, MovingImages: movingImages(w),
	}
	if s.Entry != nil && (s.AttemptState == InProgress || len(s.Reasons) == 0) {
		r.Reasons = s.Entry.Attempt.Reasons
		r.From = s.Entry.Attempt.From
	}
	if len(s.Fields) > 0 {
		r.Detail = "the proxy differs in " + words.Join(s.Fields, 8)
	}
	return r
}

// Examine is Judge for a person who asks: it prepares the guards' inputs even where there is no reason to restart.
func (p *Planner) Examine(ns *fleet.Namespace, w *fleet.Workload, budgets []fleet.Budget, now time.Time) *Step {
	s := p.Judge(ns, w, budgets, now)
	p.prepare(s, budgets, now)
	return s
}
