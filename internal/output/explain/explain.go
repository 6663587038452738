// Package explain sets out the verdict on one workload with all that it rests on.
package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/trust"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

// evidence is what a plan knows of one workload.
type evidence struct {
	survey.Examination
	Planner *plan.Planner
	// Summary is the plan for the workload's namespace.
	Summary contract.Summary
	InScope bool
}

// Explanation is the answer. Its workload has a result only where a plan would list it.
type Explanation struct {
	Workload contract.Workload `json:"workload"`
	// Ignored says why passes with these settings do not look at the workload, if they do not.
	Ignored   string      `json:"ignored,omitempty"`
	Injection []Injection `json:"injection"`
	Pods      []Pod       `json:"pods"`
	// NewPod is what the mesh's rules give a new pod, and DryRun what the API server gave one.
	NewPod       Proxy           `json:"newPod"`
	DryRun       *Proxy          `json:"dryRun,omitempty"`
	DryRunFault  string          `json:"dryRunFault,omitempty"`
	Method       ledger.Method   `json:"method"`
	Guards       []Guard         `json:"guards"`
	LastAttempt  *ledger.Attempt `json:"lastAttempt,omitempty"`
	AttemptState string          `json:"attemptState,omitempty"`
	Warnings     []string        `json:"warnings"`
}

// Injection is one mesh's answer to whether a new pod gets its proxy.
type Injection struct {
	Mesh        fleet.Mesh `json:"mesh"`
	Inject      bool       `json:"inject"`
	Because     string     `json:"because"`
	Version     string     `json:"version,omitempty"`
	VersionFrom string     `json:"versionFrom,omitempty"`
}

// Proxy is a sidecar. It is empty for a pod that has none.
type Proxy struct {
	Mesh    fleet.Mesh `json:"mesh,omitempty"`
	Version string     `json:"version,omitempty"`
	// Anchors is empty where the pod does not show them.
	Anchors []string `json:"anchors,omitempty"`
	// Root is the one above the proxy's certificate, where that is known.
	Root string `json:"root,omitempty"`
}

// Pod is one live pod.
type Pod struct {
	Name  string `json:"name"`
	Stale bool   `json:"stale"`
	// Trouble says why the pod is not Ready.
	Trouble string `json:"trouble,omitempty"`
	Proxy
	// Expires is zero for a certificate that was not probed.
	Expires time.Time `json:"expires,omitzero"`
	Expired bool      `json:"expired,omitempty"`
}

// Guard is one guard's verdict. Its hold is nil when it has no objection.
type Guard struct {
	Name   string         `json:"name"`
	Hold   *contract.Hold `json:"hold,omitempty"`
	Waived bool           `json:"waived,omitempty"`
}

func (e evidence) explain() Explanation {
	step := e.Step
	x := Explanation{
		Workload: e.row(), Ignored: e.ignored(), Injection: e.injection(), Pods: e.pods(), NewPod: e.newPod(),
		Method: step.Recipe.Method, Guards: e.guards(), Warnings: e.Summary.Warnings,
	}
	if e.DryRunFault != nil {
		x.DryRunFault = e.DryRunFault.Error()
	} else if e.DryRun != nil {
		x.DryRun = new(proxyOf(e.DryRun))
	}
	x.LastAttempt, x.AttemptState = e.attempt()
	return x
}

// row takes the plan's own line, which also knows of the dry run, the waves and the stop switch.
func (e evidence) row() contract.Workload {
	row := e.Step.Report()
	for _, listed := range e.Summary.Workloads {
		if listed.Kind == row.Kind && listed.Name == row.Name {
			return listed
		}
	}
	row.Reasons = []contract.Reason{}
	row.Result = ""
	row.Cause = ""
	row.Detail = ""
	row.NextStep = ""
	return row
}

func (e evidence) ignored() string {
	switch {
	case e.Step.Namespace.Terminating, e.Step.Workload.Deleting:
		return "it is being deleted"
	case !e.InScope:
		return "REMESH_EXCLUDE_NAMESPACES, REMESH_NAMESPACE_SELECTOR or REMESH_SELECTOR leaves it out"
	}
	return ""
}

func (e evidence) injection() (answers []Injection) {
	for _, m := range e.Planner.Meshes {
		if len(m.Installs()) == 0 && m.Name() != e.Step.Mesh {
			continue
		}
		expect := m.Expect(e.Step.Namespace, &e.Step.Workload.Template)
		answer := Injection{Mesh: m.Name(), Because: expect.Because}
		switch {
		case expect.Doubt != nil:
			answer.Because = expect.Doubt.Detail
		case expect.Inject && m.Name() != e.Step.Mesh:
			answer.Because += ", but the " + string(e.Step.Mesh) + " injector sees the pod first"
		case expect.Inject:
			answer.Inject = true
			answer.Version = mesh.Describe(expect.Version, expect.Revision)
			answer.VersionFrom = expect.VersionFrom
		}
		answers = append(answers, answer)
	}
	return answers
}

func proxyOf(pod *fleet.Pod) (p Proxy) {
	if pod.Proxy != nil {
		p = Proxy{Mesh: pod.Proxy.Mesh, Version: mesh.Describe(mesh.VersionOf(pod.Proxy), pod.Proxy.Revision), Anchors: anchors(pod.Proxy.Anchors)}
	}
	return p
}

func anchors(bundle *trust.Bundle) []string {
	switch {
	case bundle == nil:
		return nil
	case bundle.Err != nil:
		return []string{"unreadable"}
	}
	return bundle.Fingerprints()
}

func (e evidence) newPod() Proxy {
	if !e.Step.Expect.Inject {
		return Proxy{}
	}
	t := e.Planner.Evidence.Trust[e.Step.Mesh]
	return Proxy{Mesh: e.Step.Mesh, Version: e.Step.To(), Anchors: anchors(t.Bundle), Root: t.Verdict.Report.IssuerRoot}
}

func (e evidence) pods() []Pod {
	pods := []Pod{}
	for _, pod := range e.Step.Workload.Live() {
		p := Pod{Name: pod.Name, Stale: slices.Contains(e.Step.Stale, pod), Proxy: proxyOf(pod)}
		if pod.Trouble != nil {
			p.Trouble = pod.Describe()
		}
		if leaf := e.Planner.Evidence.Leaf(pod); leaf != nil {
			p.Expires = leaf.Expires.UTC()
			p.Expired = leaf.Expired(e.Now)
			p.Root = e.rootAbove(pod, leaf)
		}
		pods = append(pods, p)
	}
	slices.SortFunc(pods, func(a, b Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods
}

func (e evidence) rootAbove(pod *fleet.Pod, leaf *trust.Leaf) string {
	bundle := e.Planner.Evidence.Trust[pod.Proxy.Mesh].Bundle
	if leaf.Issuer == nil || bundle == nil || pod.Proxy.Anchors == nil {
		return ""
	}
	roots := trust.NewRoots(bundle)
	roots.Add(pod.Proxy.Anchors)
	root, _ := roots.Above(leaf.Issuer)
	return root.Fingerprint
}

func (e evidence) guards() []Guard {
	guards := make([]Guard, len(e.Verdicts))
	for i, v := range e.Verdicts {
		guards[i] = Guard{Name: v.Guard, Hold: v.Hold, Waived: v.Waived}
		// That guard's words take the reason for granted.
		if v.Hold != nil && v.Hold.Cause == contract.ControlPlane && len(e.Step.Reasons) == 0 {
			guards[i].Hold = &contract.Hold{Cause: contract.ControlPlane, Detail: "it is part of the control plane", NextStep: v.Hold.NextStep}
		}
	}
	return guards
}

func (e evidence) attempt() (*ledger.Attempt, string) {
	last, _ := ledger.LastAttempt(e.Step.Workload)
	switch entry := e.Step.Entry; {
	case entry != nil && entry.Failure != nil:
		state := "It failed (" + string(entry.Failure.Cause) + "): " + entry.Failure.Detail
		if e.Step.AttemptState != plan.Failing {
			state += ". The failure no longer counts."
		}
		return &entry.Attempt, state
	case entry != nil:
		return &entry.Attempt, "No pass has seen it to its end yet."
	case last.At.IsZero():
		return nil, ""
	}
	return &last, "It is over, and no failure counts against it."
}
