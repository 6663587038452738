package restart_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/restart"
	"github.com/remesh-dev/remesh/internal/engine/survey"
	"github.com/remesh-dev/remesh/test/memcluster"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// In these tests the clock starts at midnight UTC, and web has two pods that each take a minute to start.

// state is remesh-state with no queue in front of it.
type state struct{ cluster *memcluster.Cluster }

func (s state) Read(ctx context.Context) (ledger.State, error) { return s.cluster.State(ctx, "") }
func (s state) Flush(context.Context) error                    { return nil }

func (s state) Write(_ context.Context, change func(*ledger.State) error) error {
	return s.cluster.ChangeState(change)
}

func (s state) Enqueue(change func(*ledger.State)) {
	_ = s.cluster.ChangeState(func(stored *ledger.State) error { change(stored); return nil })
}

// story is one restart of web, and how it has to end.
type story struct {
	app      memcluster.App
	settings []string
	// before comes before the survey, and after between the survey and the restart.
	before, after func(*memcluster.Cluster)

	outcome restart.Outcome
	cause   contract.Cause
	writes  []string
	took    time.Duration
	// stored is what the state has of web in the end.
	stored string
}

func (s story) check(t *testing.T) {
	s.app.Name = "web"
	cluster := memcluster.Upgraded(s.app)
	if s.before != nil {
		s.before(cluster)
	}
	env, step := surveyed(t, cluster, memcluster.Settings(t, s.settings...))
	if s.after != nil {
		s.after(cluster)
	}
	began := time.Now()
	got := restart.New(env, step).Run(t.Context())
	if got.Outcome != s.outcome || got.Row.Held(got.Hold).Cause != s.cause {
		t.Errorf("outcome %d with %+v, want %d with %q", got.Outcome, got.Hold, s.outcome, s.cause)
	}
	if writes := cluster.Writes(); !slices.Equal(writes, s.writes) {
		t.Errorf("the writes were %q, want %q", writes, s.writes)
	}
	if took := time.Since(began); took.Round(time.Minute) != s.took {
		t.Errorf("it took %s of the simulated clock, want %s", took, s.took)
	}
	if stored := storedIn(t, cluster); stored != s.stored {
		t.Errorf("the state has %q, want %q", stored, s.stored)
	}
}

func surveyed(t *testing.T, cluster *memcluster.Cluster, s settings.Settings) (*restart.Env, *plan.Step) {
	meshes := survey.NewMeshes(cluster, false)
	surveyor := survey.Surveyor{Settings: s, Source: cluster, Live: cluster, Prober: cluster, Meshes: meshes}
	seen, err := surveyor.Take(t.Context(), ledger.State{})
	if err != nil || len(seen.Plan.Steps) != 1 {
		t.Fatalf("the survey gave %+v, %v", seen, err)
	}
	meshes.Watch(t.Context(), cluster)
	return &restart.Env{
		Log: zerolog.Nop(), Cluster: cluster.ForRestarts(t.Context()), State: state{cluster}, Planner: seen.Planner, Meshes: meshes, Prober: cluster,
		Admission: restart.NewAdmission(), Waiting: make(chan contract.Progress, 1000),
	}, seen.Plan.Steps[0]
}

func storedIn(t *testing.T, cluster *memcluster.Cluster) string {
	stored, err := cluster.State(t.Context(), "")
	switch {
	case err != nil:
		return err.Error()
	case len(stored.Entries) > 0 && stored.Entries[0].Failure != nil:
		return "failure"
	case len(stored.Entries) > 0:
		return "attempt"
	case len(stored.Canaries) > 0:
		return "proof"
	}
	return ""
}

func tell(t *testing.T, stories map[string]story) {
	for name, s := range stories {
		t.Run(name, func(t *testing.T) { synctest.Test(t, s.check) })
	}
}

type action = func(*memcluster.Cluster)

func in(d time.Duration, do action) action {
	return func(c *memcluster.Cluster) { time.AfterFunc(d, func() { do(c) }) }
}

func meshIs(edit func(*memcluster.Mesh)) action {
	return func(c *memcluster.Cluster) { c.ChangeMesh(edit) }
}

func webIs(edit func(*fleet.Workload)) action {
	return func(c *memcluster.Cluster) { c.ChangeWorkload("web", edit) }
}

// refuses answers the calls of that name with the error, for as long as given.
func refuses(name string, d time.Duration, err error) action {
	return func(c *memcluster.Cluster) {
		until := time.Now().Add(d)
		c.Before = func(call string) error {
			if call == name && time.Now().Before(until) {
				return err
			}
			return nil
		}
	}
}

func pause(c *memcluster.Cluster) {
	state{c}.Enqueue(func(s *ledger.State) { s.Paused = "now" })
}

const always = 1000 * time.Hour

var (
	patched  = []string{"0s patch web"}
	evicting = memcluster.App{Annotations: map[string]string{fleet.MethodAnnotation: "evict"}}
	optOut   = webIs(func(w *fleet.Workload) { w.Annotations[fleet.SkipAnnotation] = "true" })
	deleted  = webIs(func(w *fleet.Workload) { w.Deleting = true })
	upgraded = meshIs(func(m *memcluster.Mesh) { m.Version = "edge-3" })
)

func TestAWorkloadIsEvaluatedAgainBeforeItsPatch(t *testing.T) {
	tell(t, map[string]story{
		"it opted out":     {after: optOut, outcome: restart.Held, cause: contract.OptedOut},
		"it was deleted":   {after: deleted, outcome: restart.NotNeeded},
		"the target moved": {after: upgraded, outcome: restart.Replan, cause: contract.TimeBudget},
		"remesh is paused": {after: pause, outcome: restart.Held, cause: contract.Stopped},
		"its wave changed": {
			after:   webIs(func(w *fleet.Workload) { w.Annotations[fleet.WaveAnnotation] = "1" }),
			outcome: restart.Replan, cause: contract.TimeBudget,
		},
		"the roots changed": {
			after:   meshIs(func(m *memcluster.Mesh) { m.Roots += pki.NewRoot().PEM() }),
			outcome: restart.Replan, cause: contract.TimeBudget,
		},
		"the window closed during the dry run": {
			settings: []string{"WINDOW", "00:00-00:01"},
			after: func(c *memcluster.Cluster) {
				c.Before = func(call string) error {
					if call == "dry-run web" {
						time.Sleep(time.Minute)
					}
					return nil
				}
			},
			outcome: restart.Held, cause: contract.Window, took: time.Minute,
		},
	})
}

func TestTheClustersRefusalsBecomeHolds(t *testing.T) {
	tell(t, map[string]story{
		"a full quota":             {after: refuses("dry-run web", always, contract.ErrQuota), outcome: restart.GaveUp, cause: contract.Quota},
		"a webhook on the patch":   {after: refuses("patch web", always, contract.ErrWebhook), outcome: restart.GaveUp, cause: contract.Rejected},
		"conflicts without an end": {after: refuses("patch web", always, contract.ErrChanged), outcome: restart.GaveUp, cause: contract.RolloutInProgress},
		"no answer to the patch": {
			after: refuses("patch web", always, contract.ErrUnreachable), outcome: restart.Interrupted, cause: contract.Stopped, stored: "attempt",
		},
		"no right to a dry run that is optional": {
			after: refuses("dry-run web", always, contract.ErrForbidden), outcome: restart.Verified, writes: patched, took: 2 * time.Minute, stored: "proof",
		},
		"no right to a dry run that is required": {
			settings: []string{"PREFLIGHT", "required"},
			after:    refuses("dry-run web", always, contract.ErrForbidden), outcome: restart.GaveUp, cause: contract.Rejected,
		},
	})
}

func TestARestartWaitsForTheMesh(t *testing.T) {
	trails := meshIs(func(m *memcluster.Mesh) { m.Injects = memcluster.Old })
	tell(t, map[string]story{
		"an injector that catches up": {
			before: trails, after: in(3*time.Minute, meshIs(func(m *memcluster.Mesh) { m.Injects = "" })),
			outcome: restart.Verified, writes: []string{"3m0s patch web"}, took: 5 * time.Minute, stored: "proof",
		},
		"an injector that never does": {
			settings: []string{"READY_TIMEOUT", "10m"}, before: trails, outcome: restart.GaveUp, cause: contract.MeshNotReady, took: 10 * time.Minute,
		},
	})
}

func TestARestartIsJudgedByItsPods(t *testing.T) {
	tell(t, map[string]story{
		"they come up": {outcome: restart.Verified, writes: patched, took: 2 * time.Minute, stored: "proof"},
		"one crashes": {
			app:     memcluster.App{CrashesOn: memcluster.New},
			outcome: restart.GaveUp, cause: contract.Crash, writes: patched, took: time.Minute, stored: "failure",
		},
		"one is stale too": {
			before: meshIs(func(m *memcluster.Mesh) {
				m.Injects = memcluster.Old
				m.DryRuns = memcluster.New
			}),
			outcome: restart.GaveUp, cause: contract.StillStale, writes: patched, stored: "failure",
		},
		"one never starts": {
			app: memcluster.App{PodStart: 24 * time.Hour}, settings: []string{"ROLLOUT_TIMEOUT", "3h"},
			outcome: restart.GaveUp, cause: contract.Timeout, writes: patched, took: 3 * time.Hour, stored: "failure",
		},
		"a long rollout keeps moving": {
			app: memcluster.App{Replicas: 100, PodStart: 9 * time.Minute}, settings: []string{"ROLLOUT_TIMEOUT", "10m"},
			outcome: restart.Verified, writes: patched, took: 15 * time.Hour, stored: "proof",
		},
		"the target moves meanwhile": {
			after: in(90*time.Second, upgraded), outcome: restart.Replan, cause: contract.TimeBudget, writes: patched, took: 2 * time.Minute,
		},
		"the target moves, and the watch of the mesh misses it": {
			after: in(30*time.Second, meshIs(func(m *memcluster.Mesh) {
				m.Unwatched = true
				m.Version = "edge-3"
			})),
			outcome: restart.Replan, cause: contract.TimeBudget, writes: patched, took: 2 * time.Minute,
		},
		"the workload is deleted meanwhile": {after: in(time.Minute, deleted), outcome: restart.NotNeeded, writes: patched, took: time.Minute},
	})
}

func TestARestartForACertificateMustShowANewOne(t *testing.T) {
	expired := func(c *memcluster.Cluster) { c.ExpireCertificates() }
	tell(t, map[string]story{
		"it does": {before: expired, outcome: restart.Verified, writes: patched, took: 2 * time.Minute, stored: "proof"},
		"the new proxies do not answer": {
			before: expired, after: meshIs(func(m *memcluster.Mesh) { m.Mute = true }),
			outcome: restart.Restarted, writes: patched, took: 2 * time.Minute,
		},
	})
}

func TestANewPodThatShowsAnotherIssuerAsksForANewPlan(t *testing.T) {
	var next *pki.Cert
	tell(t, map[string]story{"while the issuer is only inferred": {
		before: meshIs(func(m *memcluster.Mesh) {
			next = pki.NewRoot()
			m.Roots += next.PEM()
		}),
		after:   meshIs(func(m *memcluster.Mesh) { m.Issuer = next.NewIssuer() }),
		outcome: restart.Replan, cause: contract.TimeBudget, writes: patched, took: 2 * time.Minute,
	}})
}

func TestEachEvictionIsADisruptionOfItsOwn(t *testing.T) {
	first := []string{"0s patch web", "0s evict web"}
	tell(t, map[string]story{
		"one pod at a time": {app: evicting, outcome: restart.Verified, writes: append(first, "1m0s evict web"), took: 2 * time.Minute, stored: "proof"},
		"a budget that refuses for a while": {
			app: evicting, after: refuses("evict web", 2*time.Minute, contract.ErrBudget),
			outcome: restart.Verified, writes: []string{"0s patch web", "2m0s evict web", "3m0s evict web"}, took: 4 * time.Minute, stored: "proof",
		},
		"a budget that always refuses": {
			app: evicting, settings: []string{"ROLLOUT_TIMEOUT", "5m"}, after: refuses("evict web", always, contract.ErrBudget),
			outcome: restart.GaveUp, cause: contract.DisruptionBudget, writes: patched, took: 5 * time.Minute,
		},
		"a pause in between":    {app: evicting, after: in(time.Second, pause), outcome: restart.GaveUp, cause: contract.Stopped, writes: first, took: time.Minute},
		"an opt-out in between": {app: evicting, after: in(time.Second, optOut), outcome: restart.GaveUp, cause: contract.OptedOut, writes: first, took: time.Minute},
	})
}
