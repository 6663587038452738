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

	"github.com/remesh-dev/remesh/internal/dispatch"
	"github.com/remesh-dev/remesh/internal/pass"
	"github.com/remesh-dev/remesh/internal/report"
)

func result(request pass.Request, end int64, outcome report.Outcome, results ...report.Result) dispatch.Result {
	request.Trigger.Type = "timer"
	s := report.New("id", request.Trigger, request.DryRun, time.Unix(end-2, 0))
	s.Outcome, s.FinishedAt = outcome, time.Unix(end, 0)
	s.Trust = []report.Trust{{Mesh: "linkerd", EarliestExpiry: time.Unix(end+500, 0)}}
	var workloads []report.Workload
	for _, r := range results {
		workloads = append(workloads, report.Workload{Reasons: []report.Reason{report.CertRotated}, Result: r})
	}
	s.List(workloads, 0)
	return dispatch.Result{Order: dispatch.Order{Request: request}, Summary: s}
}

func scrape() string {
	m := New(func() int { return 3 })
	m.Answered(http.StatusOK)
	m.Observe(result(pass.Request{}, 100, report.Converged, report.Restarted))
	m.Observe(result(pass.Request{}, 200, report.Incomplete, report.Restarted, report.Blocked, report.Deferred, report.Skipped))
	m.Observe(result(pass.Request{Namespaces: []string{"shop"}}, 300, report.Converged))
	m.Observe(result(pass.Request{}, 310, report.Incomplete))
	m.Observe(result(pass.Request{DryRun: true, Force: true}, 320, report.Incomplete, report.Planned))
	unreachable := result(pass.Request{}, 400, report.OutcomeFailed)
	unreachable.Fault, unreachable.Undelivered = errors.New("no cluster"), errors.New("no sink")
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
	for _, file := range []string{"../../deploy/monitoring/alerts.yaml", "../../docs/observability.md"} {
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
