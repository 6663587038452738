package metrics

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

func result(request contract.Request, end int64, outcome contract.Outcome, results ...contract.Result) contract.PassResult {
	request.Trigger.Type = "timer"
	s := contract.NewSummary("id", request.Trigger, request.DryRun, time.Unix(end-2, 0))
	s.Outcome = outcome
	s.FinishedAt = time.Unix(end, 0)
	s.Trust = []contract.Trust{{Mesh: "linkerd", EarliestExpiry: time.Unix(end+500, 0)}}
	var workloads []contract.Workload
	for _, r := range results {
		workloads = append(workloads, contract.Workload{Reasons: []contract.Reason{contract.CertRotated}, Result: r})
	}
	s.List(workloads, 0)
	return contract.PassResult{Request: request, Summary: s}
}

func scrape() string {
	m := New(func() int { return 3 })
	m.Answered(http.StatusOK)
	m.Observe(result(contract.Request{}, 100, contract.Converged, contract.Restarted))
	m.Observe(result(contract.Request{}, 200, contract.Incomplete, contract.Restarted, contract.Blocked, contract.Deferred, contract.Skipped))
	m.Observe(result(contract.Request{Namespaces: []string{"shop"}}, 300, contract.Converged))
	m.Observe(result(contract.Request{}, 310, contract.Incomplete))
	m.Observe(result(contract.Request{DryRun: true, Force: true}, 320, contract.Incomplete, contract.Planned))
	unreachable := result(contract.Request{}, 400, contract.OutcomeFailed)
	unreachable.Fault = errors.New("no cluster")
	unreachable.Undelivered = errors.New("no sink")
	m.Observe(unreachable)
	recorder := httptest.NewRecorder()
	m.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func TestEveryPassIsCountedAndOnlyFullOnesSpeakForTheFleet(t *testing.T) {
	page := scrape()
	for _, line := range []string{
		`remesh_events_total{code="200"} 1`,
		`remesh_events_waiting 3`,
		`remesh_passes_total{dry_run="false",outcome="converged",trigger="timer"} 2`,
		`remesh_passes_total{dry_run="false",outcome="failed",trigger="mesh-upgraded"} 0`,
		`remesh_pass_duration_seconds_sum{outcome="converged"} 4`,
		`remesh_restarts_total{result="restarted"} 2`,
		`remesh_summaries_undelivered_total 1`,
		`remesh_stale_workloads{reason="cert-rotated"} 2`,
		`remesh_stale_workloads{reason="force"} 0`,
		`remesh_last_pass_timestamp_seconds 200`,
		`remesh_last_convergence_timestamp_seconds 100`,
		`remesh_certificate_expiry_timestamp_seconds{kind="authority",mesh="linkerd"} 700`,
	} {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("missing: %s", line)
		}
	}
}

func TestTheAlertsAndTheManualNameOnlyMetricsThatExist(t *testing.T) {
	page := scrape()
	for _, file := range []string{"../../../deploy/monitoring/alerts.yaml", "../../../docs/reference/observability.md"} {
		text, err := os.ReadFile(file)
		names := regexp.MustCompile(`remesh_[a-z_]+`).FindAllString(string(text), -1)
		if err != nil || len(names) == 0 {
			t.Fatalf("%s names no metric: %v", file, err)
		}
		for _, name := range names {
			if !strings.Contains(page, "# TYPE "+name+" ") {
				t.Errorf("%s names %s", file, name)
			}
		}
	}
}
