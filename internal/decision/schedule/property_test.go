package schedule_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/schedule"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/decision/window"
	"github.com/remesh-dev/remesh/test/fleettest"
)

// The seed is fixed, so that a failure repeats; -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "1000") != nil {
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// traits is what a random workload was made from. The properties are checked against these, and not
// against what the planner made of them.
type traits struct {
	stale, urgent, unhealthy, skipped, paused, takesDown bool
	wave                                                 int
	version, budget, route                               string
}

type world struct {
	planner  *plan.Planner
	snapshot *fleet.Snapshot
	traits   map[string]traits
	closes   time.Time
}

func rarely(t *rapid.T, label string) bool { return rapid.IntRange(0, 9).Draw(t, label) == 9 }

func drawWorld(t *rapid.T) world {
	open := rapid.IntRange(0, 59).Draw(t, "minutes open")
	hours, err := window.Parse(fmt.Sprintf("11:00-12:%02d", open))
	if err != nil {
		t.Fatal(err)
	}
	w := world{snapshot: fleettest.SnapshotOf(), traits: map[string]traits{}, closes: fleettest.Monday.Add(time.Duration(open) * time.Minute)}
	w.planner = fleettest.PinnedPlanner(settings.Settings{
		Concurrency: rapid.IntRange(1, 6).Draw(t, "concurrency"), MaxFailures: rapid.IntRange(1, 4).Draw(t, "max failures"),
		Window: hours, Urgent: []settings.Urgency{settings.ProxyUnhealthy},
	})
	w.planner.Exposure = func(workload *fleet.Workload) (e routes.Exposure) {
		if route := w.traits[workload.Name].route; route != "" {
			e.Routes = []string{route}
		}
		return e
	}
	for name, allowed := range map[string]int{"roomy": 1, "tight": 0} {
		w.snapshot.Budgets = append(w.snapshot.Budgets, fleet.Budget{
			Namespace: "shop", Name: name, Allowed: allowed, Selector: labels.SelectorFromSet(labels.Set{"budget": name}),
		})
	}
	for i := range rapid.IntRange(0, 30).Draw(t, "workloads") {
		w.add(fmt.Sprint("w", i), traits{
			stale: !rarely(t, "current"), urgent: rarely(t, "urgent"), unhealthy: rarely(t, "unhealthy"), skipped: rarely(t, "skipped"),
			paused: rarely(t, "paused"), takesDown: rarely(t, "takes a pod down"), wave: rapid.IntRange(-1, 1).Draw(t, "wave"),
			version: rapid.SampledFrom([]string{"v2", "v2", "v3"}).Draw(t, "target"),
			budget:  rapid.SampledFrom([]string{"", "", "roomy", "tight"}).Draw(t, "budget"),
			route:   rapid.SampledFrom([]string{"", "", "", "r1", "r2"}).Draw(t, "route"),
		})
	}
	return w
}

func (w world) add(name string, c traits) {
	workload := fleettest.Healthy(name, 2, map[bool]string{true: "v1", false: c.version}[c.stale], c.version)
	workload.Annotations[fleet.WaveAnnotation] = fmt.Sprint(c.wave)
	workload.Annotations[fleet.SkipAnnotation] = fmt.Sprint(c.skipped)
	workload.Paused = c.paused
	if c.takesDown {
		workload.Strategy.Unavailable = 1
	}
	pod := workload.Pods[0]
	pod.Labels["budget"] = c.budget
	if c.urgent || c.unhealthy {
		pod.Ready = false
		pod.Trouble = &fleet.Trouble{ProxyCrashing: c.urgent}
	}
	w.traits[name] = c
	w.snapshot.Workloads = append(w.snapshot.Workloads, workload)
}

// history is one pass over a world, with rollouts that end in any order and sometimes fail.
type history struct {
	world
	t                         *rapid.T
	now                       time.Time
	holds                     schedule.Holds
	inProgress                []*plan.Step
	started, restarted, broke []string
}

func (h *history) play() *plan.Plan {
	h.holds = schedule.Holds{}
	made := h.planner.Plan(h.snapshot, h.now)
	queue := schedule.New(made, h.holds, h.planner.Settings, h.planner.State)
	for {
		for step, _ := queue.Next(h.now); step != nil; step, _ = queue.Next(h.now) {
			h.check(step.Workload.Name)
			h.inProgress = append(h.inProgress, step)
			h.started = append(h.started, step.Workload.Name)
		}
		if len(h.inProgress) == 0 {
			if queue.Left() > 0 {
				h.t.Fatalf("%d steps wait, with none in flight", queue.Left())
			}
			return made
		}
		i := rapid.IntRange(0, len(h.inProgress)-1).Draw(h.t, "lands")
		step := h.inProgress[i]
		h.inProgress = slices.Delete(h.inProgress, i, i+1)
		h.now = h.now.Add(time.Duration(rapid.IntRange(0, 3).Draw(h.t, "minutes")) * time.Minute)
		if rarely(h.t, "fails") {
			h.broke = append(h.broke, step.Workload.Name)
			queue.Finish(step, &contract.Hold{Cause: contract.Crash}, false)
		} else {
			h.restarted = append(h.restarted, step.Workload.Name)
			queue.Finish(step, nil, true)
		}
	}
}

// check holds a start against every promise.
func (h *history) check(name string) {
	c := h.traits[name]
	s := h.planner.Settings
	refuse := func(broken bool, why string) {
		if broken {
			h.t.Fatalf("%s %+v started although %s", name, c, why)
		}
	}
	refuse(!c.stale || c.skipped || c.paused || c.unhealthy && !c.urgent, "it is current or guarded")
	refuse(slices.Contains(h.started, name), "it started before")
	refuse(len(h.inProgress) >= s.Concurrency, "every slot is taken")
	refuse(len(h.broke) >= s.MaxFailures, "the breaker is open")
	refuse(!c.urgent && !h.now.Before(h.closes), "the window is closed")
	refuse(c.takesDown && c.budget == "tight", "its budget allows no pod down")
	verified := slices.ContainsFunc(h.restarted, func(other string) bool { return h.traits[other].version == c.version })
	for _, step := range h.inProgress {
		other := h.traits[step.Workload.Name]
		refuse(c.budget != "" && c.budget == other.budget, "another under its budget rolls")
		refuse(c.route != "" && c.route == other.route, "another backend of its route rolls")
		refuse(!verified && c.version == other.version, "its target's canary still rolls")
	}
	for other, o := range h.traits {
		ends := !o.stale || o.skipped || o.paused || slices.Contains(h.restarted, other)
		refuse(!c.urgent && o.wave < c.wave && !ends, other+" keeps an earlier wave open")
	}
}

func TestAPassKeepsTheCapBudgetsWavesAndWindows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &history{world: drawWorld(t), t: t, now: fleettest.Monday}
		for _, step := range h.play().Steps {
			if name := step.Workload.Name; (h.holds.Of(step) == nil) != slices.Contains(h.restarted, name) {
				t.Fatalf("%s ends with hold %+v, and restarted are %v", name, h.holds.Of(step), h.restarted)
			}
		}
	})
}

func TestASecondPlanLeavesAloneWhatTheFirstRestarted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &history{world: drawWorld(t), t: t, now: fleettest.Monday}
		first := h.play()
		for i, w := range h.snapshot.Workloads {
			if version := h.traits[w.Name].version; slices.Contains(h.restarted, w.Name) {
				h.snapshot.Workloads[i] = fleettest.Healthy(w.Name, 2, version, version)
			}
		}
		names := func(p *plan.Plan) (names []string) {
			for _, step := range p.Steps {
				names = append(names, step.Workload.Name)
			}
			return names
		}
		want := slices.DeleteFunc(names(first), func(name string) bool { return slices.Contains(h.restarted, name) })
		if got := names(h.planner.Plan(h.snapshot, h.now)); !slices.Equal(got, want) {
			t.Fatalf("the second plan has %v, want %v", got, want)
		}
	})
}
