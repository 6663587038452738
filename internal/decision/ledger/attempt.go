// Package ledger defines what remesh stores in a cluster: the record of an attempt on each workload, and
// the state that a narrow pass cannot see for itself. Both formats carry a version.
package ledger

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// Version is that of both formats. Adding a field needs no new version.
const Version = 1

// MaxPerDay is how often one workload may be restarted within 24 hours.
const MaxPerDay = 6

// Target is what a restart aims for.
type Target struct {
	Mesh     fleet.Mesh `json:"mesh,omitempty"`
	Version  string     `json:"version,omitempty"`
	Revision string     `json:"revision,omitempty"`
	Anchors  string     `json:"anchors,omitempty"`
	// IssuerRoot is empty while it is unknown.
	IssuerRoot string `json:"issuerRoot,omitempty"`
}

// Same compares targets. Learning the issuer's root does not make a new one.
func (t Target) Same(o Target) bool {
	if t.IssuerRoot == "" || o.IssuerRoot == "" {
		t.IssuerRoot = o.IssuerRoot
	}
	return t == o
}

// Method is how pods are replaced.
type Method string

// The methods.
const (
	// Restamp changes the template's restart stamp, as kubectl rollout restart does.
	Restamp Method = "rollout"
	// RestartAt sets an Argo Rollout's spec.restartAt.
	RestartAt Method = "restart-at"
	// Evict evicts the stale pods one at a time.
	Evict Method = "evict"
)

// Attempt is one restart. It is the value of the annotation remesh.dev/attempt.
type Attempt struct {
	Version int               `json:"v"`
	At      time.Time         `json:"at"`
	PassID  string            `json:"passId"`
	Target  Target            `json:"target"`
	Reasons []contract.Reason `json:"reasons"`
	From    string            `json:"from,omitempty"`
	Method  Method            `json:"method"`
	// Mend is set when unready pods were part of the reason, and may be evicted to let the rollout on.
	Mend bool `json:"mend,omitempty"`
	// Again is set when a dry run vouched for repeating an attempt that ended still-stale.
	Again bool `json:"again,omitempty"`
	// Earlier holds the times of the attempts in the day before this one.
	Earlier []time.Time `json:"earlier,omitempty"`
}

// Stamp is the attempt's mark in the template. Its nanoseconds make two restarts within a second differ.
func (a Attempt) Stamp() string { return a.At.UTC().Format(time.RFC3339Nano) }

// Within returns the times of this attempt and of earlier ones that fall in the day before now.
func (a Attempt) Within(now time.Time) []time.Time {
	return slices.DeleteFunc(append(slices.Clone(a.Earlier), a.At), func(t time.Time) bool { return now.Sub(t) >= 24*time.Hour })
}

// LastAttempt reads a workload's record. Without one, or with a damaged one, it returns the zero Attempt.
func LastAttempt(w *fleet.Workload) (a Attempt, damaged bool) {
	text, present := w.Annotations[fleet.AttemptAnnotation]
	if !present {
		return Attempt{}, false
	}
	if json.Unmarshal([]byte(text), &a) != nil || a.Version < 1 || a.At.IsZero() {
		return Attempt{}, true
	}
	return a, false
}
