package rig

import (
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// Expect fails the test unless the pass had the outcome, with its exit status, and listed exactly these
// workloads, each written as "name result" or "name result cause".
func (r *Rig) Expect(got Result, outcome contract.Outcome, workloads ...string) {
	r.T.Helper()
	var listed []string
	for _, w := range got.Workloads {
		listed = append(listed, strings.TrimSpace(w.Name+" "+string(w.Result)+" "+string(w.Cause)))
		if w.Cause != "" && (w.Detail == "" || w.NextStep == "") || len(w.Reasons) == 0 {
			r.T.Errorf("%s lacks a reason, a detail or a next step: %+v", w.Name, w)
		}
	}
	r.Same("workloads", listed, workloads...)
	if got.Outcome != outcome || got.Exit != outcome.ExitStatus(false) {
		r.T.Fatalf("outcome %q with exit status %d (%s), want %s", got.Outcome, got.Exit, got.Message, outcome)
	}
}

// Same fails the test unless the lists hold the same items, in any order.
func (r *Rig) Same(what string, got []string, want ...string) {
	r.T.Helper()
	got = slices.Sorted(slices.Values(got))
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		r.T.Fatalf("%s:\n got  %q\n want %q", what, got, want)
	}
}

// Patched returns the names alone of Patches.
func (r *Rig) Patched() []string {
	r.T.Helper()
	names := r.Patches()
	for i, name := range names {
		names[i] = name[strings.LastIndex(name, "/")+1:]
	}
	return names
}

// ExpectPatched fails the test unless remesh patched exactly the workloads of these names, each as often as
// it is named, since the last call. It goes by the API server's audit log.
func (r *Rig) ExpectPatched(names ...string) {
	r.T.Helper()
	r.Same("patched workloads", r.Patched(), names...)
	r.ResetAudit()
}

// Contains fails the test unless the text holds each of the parts.
func (r *Rig) Contains(text string, parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.T.Fatalf("%q is missing from: %s", part, text)
		}
	}
}

// Workload returns the summary's line for the first workload of that name, or an empty one.
func (r Result) Workload(name string) contract.Workload {
	if i := slices.IndexFunc(r.Workloads, func(w contract.Workload) bool { return w.Name == name }); i >= 0 {
		return r.Workloads[i]
	}
	return contract.Workload{}
}

// Reasons returns a workload's reasons, split by commas.
func (r Result) Reasons(name string) string {
	var reasons []string
	for _, reason := range r.Workload(name).Reasons {
		reasons = append(reasons, string(reason))
	}
	return strings.Join(reasons, ",")
}

// Warned returns the warnings as one text.
func (r Result) Warned() string { return strings.Join(r.Warnings, "\n") }
