package pass_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/test/memcluster"
)

// In these tests the clock starts at midnight UTC, and a workload has two pods that each take a minute to start.

type app = memcluster.App

func apps(names ...string) (all []app) {
	for _, name := range names {
		all = append(all, app{Name: name})
	}
	return all
}

// scene is a test with a cluster, inside a bubble.
type scene struct {
	*testing.T
	cluster *memcluster.Cluster
}

func onCluster(t *testing.T, apps []app, test func(scene)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(scene{T: t, cluster: memcluster.Upgraded(apps...)}) })
}

// ran is a pass that has ended.
type ran struct {
	contract.Summary
	err error
}

func (s scene) run(settings ...string) ran {
	return s.runFor(s.Context(), contract.Request{}, settings...)
}

func (s scene) runFor(ctx context.Context, request contract.Request, settings ...string) ran {
	summary, err := s.cluster.Runner(s, settings...).Run(ctx, request)
	return ran{summary, err}
}

// interruptedAfter runs a pass that is cancelled after a while.
func (s scene) interruptedAfter(d time.Duration, request contract.Request, settings ...string) ran {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	time.AfterFunc(d, cancel)
	return s.runFor(ctx, request, settings...)
}

// expect checks a pass's outcome, and its rows by name, as "web deferred window".
func (s scene) expect(got ran, outcome contract.Outcome, want ...string) {
	s.Helper()
	var rows []string
	for _, w := range got.Workloads {
		rows = append(rows, strings.TrimSpace(fmt.Sprint(w.Name, " ", w.Result, " ", w.Cause)))
		unexplained := w.Cause != "" && (w.Detail == "" || w.NextStep == "")
		if unexplained || len(w.Reasons) == 0 {
			s.Errorf("%s lacks a reason, a detail or a next step: %+v", w.Name, w)
		}
	}
	slices.Sort(rows)
	if got.Outcome != outcome || !slices.Equal(rows, want) {
		s.Errorf("got %s %q (%s), want %s %q", got.Outcome, rows, got.Message, outcome, want)
	}
}

// expectWrites checks every patch and eviction so far. Those of one moment may come in any order.
func (s scene) expectWrites(want ...string) {
	s.Helper()
	got := s.cluster.Writes()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.Errorf("the writes were %q, want %q", got, want)
	}
}

func (s scene) expectFault(got ran, fault contract.Fault) {
	s.Helper()
	if !(contract.PassResult{Fault: got.err}).Is(fault) {
		s.Errorf("the pass ended with %#v, want fault %d", got.err, fault)
	}
}

func (s scene) expectTook(got ran, want time.Duration) {
	s.Helper()
	if took := got.FinishedAt.Sub(got.StartedAt); took != want {
		s.Errorf("the pass took %s of the simulated clock, want %s", took, want)
	}
}

func (s scene) state() ledger.State {
	s.Helper()
	state, err := s.cluster.State(s.Context(), "")
	if err != nil {
		s.Fatal(err)
	}
	return state
}

// refuse answers every call of that name with the error.
func (s scene) refuse(name string, err error) {
	s.cluster.Before = func(call string) error {
		if call == name {
			return err
		}
		return nil
	}
}

func (s scene) upgradeTo(version string) {
	s.cluster.ChangeMesh(func(m *memcluster.Mesh) { m.Version = version })
}
