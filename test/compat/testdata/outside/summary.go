package main

import (
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/remesh-dev/remesh/function"
)

//go:embed summary.json
var summaryJSON []byte

// fullSummary has a value in every field, so that a renamed JSON key shows as a zero.
func fullSummary() function.Summary {
	var s function.Summary
	must(json.Unmarshal(summaryJSON, &s))
	return s
}

// Summary is an alias, which makes the fields and methods of every type in it public.
func useSummary() {
	s := fullSummary()
	equal[int](s.SchemaVersion, 1)
	equal[string](s.PassID, "pass-1")
	equal[string](s.Trigger.Type, "timer")
	equal[string](s.Trigger.Source, "outside")
	equal[string](s.Trigger.ID, "7")
	equal[bool](s.DryRun, true)
	text(s.Outcome, "incomplete")
	equal[string](s.Message, "one is left")
	instant(s.StartedAt, "2027-01-01T10:00:00Z")
	instant(s.FinishedAt, "2027-01-01T10:05:00Z")
	list(s.Warnings, "careful")
	equal[int](s.Truncated, 27)

	useOutcome(s)
	useCounts(s)
	useMesh(s)
	useWorkload(s)
	useHold(s)
	useTrust(s)
	useForecast(s)
	useList(s)
}

func useOutcome(s function.Summary) {
	var status func(bool) int = s.Outcome.ExitStatus
	equal(status(false), 0)
	equal(status(true), 3)
	s.Outcome = "converged"
	equal(s.Outcome.ExitStatus(true), 0)
	s.Outcome = "failed"
	equal(s.Outcome.ExitStatus(false), 1)
}

func useCounts(s function.Summary) {
	c := s.Counts
	equal[int](c.Pods, 40)
	equal[int](c.Workloads, 28)
	equal[int](c.Current, 7)
	equal[int](c.Planned, 1)
	equal[int](c.Restarted, 2)
	equal[int](c.Failed, 3)
	equal[int](c.Deferred, 4)
	equal[int](c.Blocked, 5)
	equal[int](c.Skipped, 6)
	equal[int](c.Of("restarted"), 2)
	equal[int](c.Of(s.Workloads[0].Result), 5)
	var phrase func() string = c.String
	equal(strings.Contains(phrase(), "2 restarted"), true)
	equal(c, fullSummary().Counts)
}

func useMesh(s function.Summary) {
	m := s.Meshes[0]
	equal[string](m.Mesh, "istio")
	equal[string](m.Namespace, "istio-system")
	equal[string](m.Version, "1.30.1")
	equal[string](m.Revision, "canary")
	list(m.Tags, "prod")
	equal[string](m.NotReady, "istiod")
}

func useWorkload(s function.Summary) {
	w := s.Workloads[0]
	equal[string](w.Namespace, "shop")
	equal[string](w.Kind, "Deployment")
	equal[string](w.Name, "web")
	equal[string](w.Mesh, "istio")
	text(w.Reasons[0], "proxy-outdated")
	equal[string](w.From, "1.29.0")
	equal[string](w.To, "1.30.1")
	text(w.Result, "blocked")
	text(w.Cause, "downtime")
	equal(w.Cause.Result(), w.Result)
	equal[string](w.Detail, "it uses Recreate")
	equal[string](w.NextStep, "allow it")
	equal[int](w.Wave, 2)
	equal[int](w.Pods, 3)
	list(w.Fields, "env")
	list(w.ExposedBy, "HTTPRoute shop/web")
	list(w.MovingImages, "web:latest")
	var title func() string = w.Title
	equal(title(), "deployment/web")
	var notes func() []string = w.Notes
	equal(strings.Contains(notes()[0], "HTTPRoute shop/web"), true)
}

func newArgument[T, R any](func(*T) R) *T { return new(T) }

func useHold(s function.Summary) {
	w := s.Workloads[0]
	equal(w.Held(nil).Cause, w.Cause)

	hold := newArgument(w.Held)
	hold.Cause = "window"
	hold.Detail = "it is closed"
	hold.NextStep = "wait"
	w = w.Held(hold)
	text(w.Result, "deferred")
	equal(w.Cause, hold.Cause)
	equal[string](w.Detail, hold.Detail)
	equal[string](w.NextStep, hold.NextStep)
}

func useTrust(s function.Summary) {
	t := s.Trust[0]
	equal[string](t.Mesh, "linkerd")
	list(t.Anchors, "aa", "bb")
	equal[string](t.IssuerRoot, "bb")
	equal[int](t.PodsOnOldBundle, 4)
	equal[int](t.PodsUnchecked, 5)
	var leaves map[string]int = t.LeavesPerRoot
	equal(leaves["bb"], 6)
	equal[bool](t.SafeToSwitchIssuer, true)
	list(t.RemovableAnchors, "aa")
	list(t.InTheWay, "web")
	list(t.RetirableRevisions, "old")
	instant(t.EarliestExpiry, "2028-01-01T00:00:00Z")
	instant(t.EarliestLeafExpiry, "2027-01-02T00:00:00Z")
	equal[string](t.Stage, "step 3")
	equal[string](t.NextStep, "remove aa")
}

func useForecast(s function.Summary) {
	equal(s.Forecast != nil, true)
	equal[string](s.Forecast.Canary, "web")
	equal[string](s.Forecast.Stages[0].Name, "wave 2")
	equal[int](s.Forecast.Stages[0].Workloads, 8)
	equal[int](s.Forecast.Seconds, 90)
}

func useList(s function.Summary) {
	crashed := s.Workloads[0]
	crashed.Name = "worker"
	crashed.Result = "failed"
	s.List(append(s.Workloads, crashed), int(3))
	equal(s.Workloads[0].Name, "worker")
	equal(s.Counts.Workloads, 5)
	equal(s.Counts.Current, 3)
	equal(s.Counts.Failed, 1)
	equal(s.Counts.Blocked, 1)
}
