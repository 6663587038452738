package terminal

import (
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

func TestTheTimeLeftFollowsTheRestartsSoFar(t *testing.T) {
	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	sum := tally{expected: start.Add(time.Hour)}
	note := func(name string, result contract.Result, after time.Duration) string {
		line, _ := sum.note(contract.Progress{Workload: contract.Workload{Namespace: "shop", Kind: "Deployment", Name: name, Result: result}, Total: 22}, start.Add(after))
		return line
	}
	note("canary", "", 0)
	if left := sum.left(10, start.Add(time.Minute)); left != 59*time.Minute {
		t.Errorf("before any restart has ended, %s is left and not the plan's estimate", left)
	}
	if line := note("canary", contract.Restarted, 2*time.Minute); line != "restarted  deployment/canary in shop (2m0s)" {
		t.Errorf("the line is %q", line)
	}
	note("web", "", 2*time.Minute)
	// One minute of web, and two batches of ten.
	if left := sum.left(10, start.Add(3*time.Minute)); left != 5*time.Minute {
		t.Errorf("%s is left, want 5m", left)
	}
	if line := note("already-current", contract.NotNeeded, 3*time.Minute); line != "" || len(sum.done) != 2 {
		t.Errorf("a workload that needed no restart gives %q, and %d are done", line, len(sum.done))
	}
}
