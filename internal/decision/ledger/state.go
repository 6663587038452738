package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Bounds that keep the state far below a ConfigMap's size.
const (
	maxCanaries = 64
	maxForces   = 64
	maxDetail   = 600
	// ForceLifetime is how long later passes go on with a forcing event, and recognise it if it comes again.
	ForceLifetime = 7 * 24 * time.Hour
)

// The keys of the ConfigMap. The stop switch has its own, so that it holds even when the rest is damaged.
const (
	stateKey  = "state.json"
	pausedKey = "paused"
)

// State is the content of the ConfigMap remesh-state.
type State struct {
	Version int `json:"v"`
	// Entries holds the attempts that are in flight or have failed.
	Entries  []Entry                     `json:"attempts,omitempty"`
	Canaries []Target                    `json:"verified,omitempty"`
	Forces   []Force                     `json:"forces,omitempty"`
	Trust    map[fleet.Mesh]trust.Memory `json:"trust,omitempty"`

	// Paused is when the stop switch was set, as text, and empty if it is not.
	Paused string `json:"-"`
	// Damaged is set when the stored state could not be read, and this one starts afresh.
	Damaged bool `json:"-"`
}

// Entry is an attempt that is in flight or, with a Failure, went wrong.
type Entry struct {
	Workload fleet.Ref `json:"workload"`
	UID      types.UID `json:"uid"`
	Attempt  Attempt   `json:"attempt"`
	Failure  *Failure  `json:"failure,omitempty"`
}

// nameless reports an entry that no workload can have. Its namespace would go into a request's path.
func (e Entry) nameless() bool {
	return e.Workload.Name == "" || len(validation.IsDNS1123Label(e.Workload.Namespace)) > 0
}

// Failure is how an attempt went wrong.
type Failure struct {
	contract.Hold
	// Cleared is set by resume, or by a dry run that shows the cure. The entry stays, since it marks a
	// workload that remesh broke and may mend.
	Cleared bool `json:"cleared,omitempty"`
}

// NewFailure keeps a hold, cut to a size that many failures can share.
func NewFailure(hold contract.Hold) *Failure {
	hold.Detail = words.Clip(hold.Detail, maxDetail)
	return &Failure{Hold: hold}
}

// Force is a forcing event.
type Force struct {
	Source string      `json:"source"`
	ID     string      `json:"id"`
	At     time.Time   `json:"at"`
	Seen   time.Time   `json:"seen"`
	Scope  scope.Scope `json:"scope"`
}

// ErrNewer is a state that a later release wrote, in a format that this one would damage.
var ErrNewer = errors.New("a later release of remesh wrote it")

// Decode reads the ConfigMap's data.
func Decode(data map[string]string) (State, error) {
	var s State
	if text, present := data[stateKey]; present || len(data) > 0 && data[pausedKey] == "" {
		var head struct {
			Version int `json:"v"`
		}
		if json.Unmarshal([]byte(text), &head) == nil && head.Version > Version {
			return s, fmt.Errorf("%w (format %d, and this one knows %d); upgrade remesh", ErrNewer, head.Version, Version)
		}
		if json.Unmarshal([]byte(text), &s) != nil || s.Version < 1 || slices.ContainsFunc(s.Entries, Entry.nameless) {
			s = State{Damaged: true}
		}
	}
	s.Version = Version
	s.Paused = data[pausedKey]
	return s, nil
}

// Encode gives the ConfigMap's data.
func (s *State) Encode() (map[string]string, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, fmt.Errorf("encode the state: %w", err)
	}
	data := map[string]string{stateKey: string(text)}
	if s.Paused != "" {
		data[pausedKey] = s.Paused
	}
	return data, nil
}

// Entry returns the workload's entry, or nil.
func (s *State) Entry(ref fleet.Ref) *Entry {
	if i := slices.IndexFunc(s.Entries, func(e Entry) bool { return e.Workload == ref }); i >= 0 {
		return &s.Entries[i]
	}
	return nil
}

// Put sets a workload's entry.
func (s *State) Put(e Entry) {
	e.Attempt.Earlier = nil
	if old := s.Entry(e.Workload); old != nil {
		*old = e
		return
	}
	s.Entries = append(s.Entries, e)
}

// Drop removes a workload's entry.
func (s *State) Drop(ref fleet.Ref) {
	s.Entries = slices.DeleteFunc(s.Entries, func(e Entry) bool { return e.Workload == ref })
}

// ClearFailure stops a workload's failure from counting.
func (s *State) ClearFailure(ref fleet.Ref) {
	if entry := s.Entry(ref); entry != nil && entry.Failure != nil {
		entry.Failure.Cleared = true
	}
}

// Verified reports whether a canary has proved the target.
func (s *State) Verified(t Target) bool { return slices.ContainsFunc(s.Canaries, t.Same) }

// Verify notes that a canary proved the target.
func (s *State) Verify(t Target) {
	if !s.Verified(t) {
		s.Canaries = last(append(s.Canaries, t), maxCanaries)
	}
}

// Doubt sends the target back to its canary.
func (s *State) Doubt(t Target) { s.Canaries = slices.DeleteFunc(s.Canaries, t.Same) }

// AddForce notes a forcing event. One that comes again keeps its first time, and so restarts nothing twice.
func (s *State) AddForce(f Force) {
	s.Forces = slices.DeleteFunc(s.Forces, func(old Force) bool { return f.Seen.Sub(old.Seen) > ForceLifetime })
	if !slices.ContainsFunc(s.Forces, func(old Force) bool { return old.Source == f.Source && old.ID == f.ID }) {
		s.Forces = last(append(s.Forces, f), maxForces)
	}
}

// Forced returns the time of the latest forcing event that covers the workload, or zero.
func (s *State) Forced(ns *fleet.Namespace, w *fleet.Workload, mesh fleet.Mesh, now time.Time) (at time.Time) {
	for _, f := range s.Forces {
		covers := f.Scope.HasNamespace(ns.Name, ns.Labels) && f.Scope.Selector.Matches(w.Labels) && f.Scope.HasMesh(string(mesh))
		if covers && f.At.After(at) && now.Sub(f.Seen) <= ForceLifetime {
			at = f.At
		}
	}
	return at
}

// Remember stores what a pass learned of a mesh's certificates.
func (s *State) Remember(mesh fleet.Mesh, m trust.Memory) {
	if s.Trust == nil {
		s.Trust = map[fleet.Mesh]trust.Memory{}
	}
	s.Trust[mesh] = m
}

// Pause sets the stop switch, unless it is set already.
func (s *State) Pause(now time.Time) { s.Paused = cmp.Or(s.Paused, now.UTC().Format(time.RFC3339)) }

// Resume lifts the stop switch and clears all failures, and returns how many there were.
func (s *State) Resume() (cleared int) {
	s.Paused = ""
	for _, e := range s.Entries {
		if e.Failure != nil && !e.Failure.Cleared {
			e.Failure.Cleared = true
			cleared++
		}
	}
	return cleared
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// DropForces ends every forcing event. Their names stay, so that a redelivery does not bring one back.
func (s *State) DropForces() {
	for i := range s.Forces {
		s.Forces[i].At = time.Time{}
	}
}
