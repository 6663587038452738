package survey_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/engine/survey"
	"github.com/remesh-dev/remesh/test/memcluster"
)

// watched is a surveyor of three namespaces, with the calls that it has made.
type watched struct {
	t        *testing.T
	cluster  *memcluster.Cluster
	surveyor *survey.Surveyor
	refuse   map[string]error
	calls    []string
}

func newWatched(t *testing.T, settings ...string) *watched {
	cluster := memcluster.Upgraded(memcluster.App{Name: "web"}, memcluster.App{Name: "db", Namespace: "data"}, memcluster.App{Name: "ci", Namespace: "tools"})
	w := &watched{t: t, cluster: cluster, surveyor: &survey.Surveyor{
		Settings: memcluster.Settings(t, settings...), Source: cluster, Live: cluster, Prober: cluster,
		Meshes: survey.NewMeshes(cluster, false), Handled: func(fleet.Ref) bool { return false },
	}}
	var mu sync.Mutex
	cluster.Before = func(call string) error {
		mu.Lock()
		defer mu.Unlock()
		w.calls = append(w.calls, call)
		return w.refuse[call]
	}
	return w
}

func (w *watched) take(state ledger.State) *survey.Survey {
	w.t.Helper()
	s, err := w.surveyor.Take(w.t.Context(), state)
	if err != nil {
		w.t.Fatal(err)
	}
	return s
}

func (w *watched) expectCalls(call string, want int) {
	w.t.Helper()
	if got := len(slices.DeleteFunc(slices.Clone(w.calls), func(made string) bool { return made != call })); got != want {
		w.t.Errorf("%q was called %d times, want %d, among %q", call, got, want, w.calls)
	}
}

func TestANarrowSurveyAlsoReadsWhereAnAttemptIsStored(t *testing.T) {
	w := newWatched(t, "NAMESPACES", "shop")
	s := w.take(ledger.State{Entries: []ledger.Entry{{Workload: fleet.Ref{Namespace: "data", Kind: fleet.Deployment, Name: "gone"}}}})
	w.expectCalls("read workloads [data shop]", 1)
	if len(s.Plan.Steps) != 1 || s.Plan.Steps[0].Workload.Name != "web" || len(s.Plan.Settled) != 1 {
		t.Errorf("the plan is %+v", s.Plan)
	}
}

func TestWhatCannotBeSeenIsAGap(t *testing.T) {
	mistyped := newWatched(t, "NAMESPACES", "shpo,to*")
	if gaps := mistyped.take(ledger.State{}).Gaps; len(gaps) != 1 || !strings.Contains(gaps[0], "did you mean shop?") {
		t.Errorf("for a mistyped namespace: %q", gaps)
	}
	blind := newWatched(t)
	blind.refuse = map[string]error{"read routes": contract.ErrForbidden}
	if s := blind.take(ledger.State{}); len(s.Gaps) != 1 || !s.Plan.Steps[0].Exposed() {
		t.Errorf("without routes: %q, %+v", s.Gaps, s.Plan.Steps[0].Exposure)
	}
}

func TestTheMeshIsReadAgainOnlyAfterAChangeAndItsCRDsOnlyForARestart(t *testing.T) {
	w := newWatched(t)
	w.cluster.ChangeMesh(func(m *memcluster.Mesh) { m.Version = memcluster.Old })
	w.take(ledger.State{})
	w.surveyor.Meshes.Watch(t.Context(), w.cluster)
	w.take(ledger.State{})
	w.expectCalls("read mesh", 1)
	w.expectCalls("read CRDs", 0)
	w.cluster.ChangeMesh(func(m *memcluster.Mesh) { m.Version = memcluster.New })
	if s := w.take(ledger.State{}); len(s.Plan.Steps) != 3 {
		t.Errorf("after the upgrade the plan is %+v", s.Plan)
	}
	w.expectCalls("read CRDs", 1)
}

func TestADryRunServesLaterSurveysUntilItsWorkloadChanges(t *testing.T) {
	w := newWatched(t, "DEEP", "true")
	w.take(ledger.State{})
	w.cluster.ChangeWorkload("web", func(web *fleet.Workload) { web.Generation++ })
	w.take(ledger.State{})
	w.expectCalls("dry-run db", 1)
	w.expectCalls("dry-run web", 2)
}

func TestARefusedDryRunIsAGapAndAnOutageAnError(t *testing.T) {
	w := newWatched(t, "DEEP", "true")
	w.refuse = map[string]error{"dry-run db": contract.ErrRejected}
	if gaps := w.take(ledger.State{}).Gaps; len(gaps) != 1 || !strings.HasPrefix(gaps[0], "--deep could not check") {
		t.Errorf("the gaps are %q", gaps)
	}
	w = newWatched(t, "DEEP", "true")
	w.refuse = map[string]error{"dry-run db": contract.ErrUnreachable}
	if _, err := w.surveyor.Take(t.Context(), ledger.State{}); !errors.Is(err, contract.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}

func TestADryRunClearsAStillStaleFailureUnlessThisPassSawIt(t *testing.T) {
	for handled, want := range map[bool]plan.AttemptState{false: plan.Retry, true: plan.Failing} {
		w := newWatched(t, "NAMESPACES", "shop")
		w.surveyor.Handled = func(fleet.Ref) bool { return handled }
		step := w.take(ledger.State{}).Plan.Steps[0]
		failed := ledger.Entry{
			Workload: step.Workload.Ref, UID: step.Workload.UID, Attempt: step.Attempt("earlier", time.Now()),
			Failure: ledger.NewFailure(contract.Hold{Cause: contract.StillStale}),
		}
		s := w.take(ledger.State{Entries: []ledger.Entry{failed}})
		if got := s.Plan.Steps[0].AttemptState; got != want || (len(s.Cured) == 0) != handled {
			t.Errorf("handled %t: the attempt's state is %d, and cured are %v", handled, got, s.Cured)
		}
	}
}
