// Package contract holds the words that every layer shares: the request for a pass, its summary, and the causes and
// errors in between. Outside programs reach its types through function.Summary and handlers.Request.
package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/internal/base/words"
)

// SchemaVersion changes only when a field changes its meaning; fields are added without notice.
const SchemaVersion = 1

// Summary is the account of one pass.
type Summary struct {
	SchemaVersion int        `json:"schemaVersion"`
	PassID        string     `json:"passId"`
	Trigger       Trigger    `json:"trigger"`
	DryRun        bool       `json:"dryRun"`
	Outcome       Outcome    `json:"outcome"`
	Message       string     `json:"message"`
	StartedAt     time.Time  `json:"startedAt"`
	FinishedAt    time.Time  `json:"finishedAt"`
	Counts        Counts     `json:"counts"`
	Meshes        []Mesh     `json:"meshes"`
	Workloads     []Workload `json:"workloads"`
	Trust         []Trust    `json:"trust"`
	Warnings      []string   `json:"warnings"`
	Truncated     int        `json:"truncated"`
	// Forecast is set by a dry run that plans any restart.
	Forecast *Forecast `json:"forecast,omitempty"`
}

// Trigger identifies the event behind a pass.
type Trigger struct {
	Type   string `json:"type"`
	Source string `json:"source"`
	ID     string `json:"id"`
}

// Counts covers the pass's scope. Workloads is the sum of the fields after it.
type Counts struct {
	Pods      int `json:"pods"`
	Workloads int `json:"workloads"`
	Current   int `json:"current"`
	Planned   int `json:"planned"`
	Restarted int `json:"restarted"`
	Failed    int `json:"failed"`
	Deferred  int `json:"deferred"`
	Blocked   int `json:"blocked"`
	Skipped   int `json:"skipped"`
}

// Mesh is one control plane that the pass found; Istio has one for each revision.
type Mesh struct {
	Mesh      string   `json:"mesh"`
	Namespace string   `json:"namespace"`
	Version   string   `json:"version"`
	Revision  string   `json:"revision,omitempty"`
	Tags      []string `json:"tags,omitempty"`
	// NotReady says what the control plane lacks, and is empty when it is ready.
	NotReady string `json:"notReady,omitempty"`
}

// Workload is one workload that had a reason to restart.
type Workload struct {
	Namespace string   `json:"namespace"`
	Kind      string   `json:"kind"`
	Name      string   `json:"name"`
	Mesh      string   `json:"mesh"`
	Reasons   []Reason `json:"reasons"`
	From      string   `json:"from,omitempty"`
	To        string   `json:"to,omitempty"`
	Result    Result   `json:"result"`
	Cause     Cause    `json:"cause,omitempty"`
	Detail    string   `json:"detail,omitempty"`
	NextStep  string   `json:"nextStep,omitempty"`
	Wave      int      `json:"wave,omitempty"`
	// Pods counts the stale pods.
	Pods int `json:"pods,omitempty"`
	// Fields names the proxy settings behind the reason proxy-config.
	Fields []string `json:"fields,omitempty"`
	// ExposedBy names the routes, with their gateways, and the exports that bring outside traffic.
	ExposedBy []string `json:"exposedBy,omitempty"`
	// MovingImages names the images that a restart pulls again by a tag, which may stand for new code by now.
	MovingImages []string `json:"movingImages,omitempty"`
}

// Trust is the state of one mesh's certificates. Roots are named by the SHA-256 of their DER.
type Trust struct {
	Mesh               string         `json:"mesh"`
	Anchors            []string       `json:"anchors"`
	IssuerRoot         string         `json:"issuerRoot,omitempty"`
	PodsOnOldBundle    int            `json:"podsOnOldBundle"`
	PodsUnchecked      int            `json:"podsUnchecked"`
	LeavesPerRoot      map[string]int `json:"leavesPerRoot,omitempty"`
	SafeToSwitchIssuer bool           `json:"safeToSwitchIssuer"`
	RemovableAnchors   []string       `json:"removableAnchors"`
	// InTheWay names the workloads that keep a rotation from its next step.
	InTheWay           []string `json:"inTheWay,omitempty"`
	RetirableRevisions []string `json:"retirableRevisions,omitempty"`
	// EarliestExpiry is the first expiry among the anchors and the issuer.
	EarliestExpiry time.Time `json:"earliestExpiry,omitzero"`
	// EarliestLeafExpiry is the first expiry among the proxies' certificates that were probed.
	EarliestLeafExpiry time.Time `json:"earliestLeafExpiry,omitzero"`
	Stage              string    `json:"stage,omitempty"`
	NextStep           string    `json:"nextStep,omitempty"`
}

// NewSummary returns an empty summary whose lists encode as [] and not as null.
func NewSummary(passID string, trigger Trigger, dryRun bool, startedAt time.Time) Summary {
	return Summary{
		SchemaVersion: SchemaVersion, PassID: passID, Trigger: trigger, DryRun: dryRun, StartedAt: startedAt.UTC(),
		Meshes: []Mesh{}, Workloads: []Workload{}, Trust: []Trust{}, Warnings: []string{},
	}
}

// List sets the workloads, problems first, and counts them beside those that are current.
func (s *Summary) List(workloads []Workload, current int) {
	s.Workloads = append([]Workload{}, workloads...)
	slices.SortFunc(s.Workloads, func(a, b Workload) int {
		return cmp.Or(
			cmp.Compare(slices.Index(Results, a.Result), slices.Index(Results, b.Result)),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind),
		)
	})
	s.Counts = Counts{Pods: s.Counts.Pods, Workloads: len(workloads) + current, Current: current}
	for _, w := range workloads {
		*s.Counts.of(w.Result)++
	}
}

// Of returns the number of workloads with the result.
func (c Counts) Of(result Result) int { return *c.of(result) }

func (c *Counts) of(result Result) *int {
	switch result {
	case Planned:
		return &c.Planned
	case Restarted:
		return &c.Restarted
	case Failed:
		return &c.Failed
	case Deferred:
		return &c.Deferred
	case Skipped:
		return &c.Skipped
	default:
		return &c.Blocked
	}
}

// String gives the counts as a phrase, such as "11 restarted, 1 blocked".
func (c Counts) String() string {
	var parts []string
	for _, result := range []Result{Planned, Restarted, Failed, Deferred, Blocked, Skipped} {
		if n := c.Of(result); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, result))
		}
	}
	if len(parts) == 0 {
		return fmt.Sprintf("nothing to restart, %d current", c.Current)
	}
	return strings.Join(parts, ", ")
}

// Held returns the workload with the hold's result, or unchanged for a nil hold.
func (w Workload) Held(hold *Hold) Workload {
	if hold != nil {
		w.Result = hold.Cause.Result()
		w.Cause = hold.Cause
		w.Detail = hold.Detail
		w.NextStep = hold.NextStep
	}
	return w
}

// Title names the workload as kubectl does.
func (w Workload) Title() string { return strings.ToLower(w.Kind) + "/" + w.Name }

// Notes gives what a row's columns leave out.
func (w Workload) Notes() (notes []string) {
	if w.Cause == "" && w.Detail != "" {
		notes = append(notes, w.Detail)
	}
	if len(w.ExposedBy) > 0 {
		notes = append(notes, "exposed by "+words.Join(w.ExposedBy, 3))
	}
	if w.Result == Planned && len(w.MovingImages) > 0 {
		notes = append(notes, "may ship new code: "+words.Join(w.MovingImages, 3)+" is pulled Always")
	}
	return notes
}

// PodStart is how long an estimate takes a new pod to become Ready.
const PodStart = 30 * time.Second

// Forecast is the order and the rough length of the restarts that a dry run plans.
type Forecast struct {
	// Canary is the workload that goes first and alone. It is empty where an earlier pass has proved the target.
	Canary string `json:"canary,omitempty"`
	// Canaries holds the canary of every target, Canary among them. The others are counted in their stages.
	Canaries []string `json:"canaries,omitempty"`
	// Stages holds the workloads other than Canary.
	Stages  []Stage `json:"stages"`
	Seconds int     `json:"seconds"`
}

// Stage is a wave, or the workloads that go ahead of all waves.
type Stage struct {
	Name      string `json:"name"`
	Workloads int    `json:"workloads"`
}
