// Package recipe says how each kind of workload is restarted. A recipe is data, so that the planner, the
// tracker and the patch ask what it does, and never which one it is.
package recipe

import (
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
)

// Field is where in a workload the time of a restart is written.
type Field int

// The fields that make a controller replace its pods.
const (
	NoField Field = iota
	// TemplateAnnotation is the one that kubectl rollout restart sets.
	TemplateAnnotation
	// SpecRestartAt is an Argo Rollout's spec.restartAt.
	SpecRestartAt
)

// Recipe is one way to replace a workload's pods.
type Recipe struct {
	// Method is the name under which an attempt stores the recipe.
	Method ledger.Method
	Stamp  Field
	// Evicts is set where remesh itself takes the stale pods, one at a time.
	Evicts bool
	// FollowsStrategy is set where the workload's update strategy decides whether a new pod starts before an
	// old one stops. Otherwise the old one always stops first.
	FollowsStrategy bool
	// ReplacesByAge is set where the controller replaces every pod that is older than the stamp, stale or not.
	ReplacesByAge bool
	// NeedsSettled keeps even an urgent restart from a workload that is unhealthy or in a rollout.
	NeedsSettled bool
}

var (
	restamp = Recipe{Method: ledger.Restamp, Stamp: TemplateAnnotation, FollowsStrategy: true}
	// Restarting a Rollout in mid-promotion would skew its analysis.
	restartAt = Recipe{Method: ledger.RestartAt, Stamp: SpecRestartAt, ReplacesByAge: true, NeedsSettled: true}
	evict     = Recipe{Method: ledger.Evict, Evicts: true}
)

// For chooses a workload's recipe. It evicts wherever a changed template would do nothing, or would be undone by an owner.
func For(w *fleet.Workload, evictionAsked bool) Recipe {
	switch {
	case evictionAsked, w.Strategy.OnDelete, w.Controller != nil:
		return evict
	case w.Kind == fleet.Rollout:
		return restartAt
	}
	return restamp
}

// Of returns the recipe of a stored attempt. One that this release does not know writes and evicts nothing.
func Of(method ledger.Method) Recipe {
	for _, r := range []Recipe{restamp, restartAt, evict} {
		if r.Method == method {
			return r
		}
	}
	return Recipe{Method: method}
}

// MarksPods reports whether new pods carry the stamp. Otherwise only their age, in whole seconds, tells them from old ones.
func (r Recipe) MarksPods() bool { return r.Stamp == TemplateAnnotation }
