package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/test/fleettest"
)

func causeOf(p *plan.Planner, ns *fleet.Namespace, w *fleet.Workload) contract.Cause {
	return p.Judge(ns, w, nil, fleettest.Monday).Report().Cause
}

func TestAnnotationsOnTheWorkloadWinOverItsNamespaces(t *testing.T) {
	for _, c := range []struct {
		key, namespace, workload string
		want                     contract.Cause
	}{
		{fleet.SkipAnnotation, "true", "false", ""},
		{fleet.SkipAnnotation, "false", " True ", contract.OptedOut},
		{fleet.SkipAnnotation, "false", "please", contract.OptedOut},
		{fleet.MethodAnnotation, "evict", "auto", ""},
		{fleet.MethodAnnotation, "auto", "Evict", contract.Downtime},
		{fleet.MethodAnnotation, "auto", "delete", contract.Rejected},
		{fleet.AllowAnnotation, "downtime", "everything", contract.Rejected},
	} {
		w := fleettest.Healthy("web", 1, "v1", "v2")
		w.Annotations[c.key] = c.workload
		ns := &fleet.Namespace{Name: "shop", Annotations: map[string]string{c.key: c.namespace}}
		if got := causeOf(fleettest.PinnedPlanner(settings.Settings{}), ns, w); got != c.want {
			t.Errorf("%+v: cause %q", c, got)
		}
	}
}

func TestAFreeNodeMustBeOneThatThePodCanUse(t *testing.T) {
	node := func(name, zone string, taints ...fleet.Taint) fleet.Node {
		return fleet.Node{Name: name, Usable: true, Labels: map[string]string{"zone": zone, "disk": name}, Taints: taints}
	}
	gpu := fleet.Taint{Key: "gpu", Effect: "NoSchedule"}
	cordoned := node("spare", "b")
	cordoned.Usable = false
	for name, c := range map[string]struct {
		spare fleet.Node
		want  contract.Cause
	}{
		"another zone":      {node("spare", "b"), ""},
		"a tolerated taint": {node("spare", "b", gpu), ""},
		"the same zone":     {node("spare", "a"), contract.WillStall},
		"another taint":     {node("spare", "b", fleet.Taint{Key: "db", Effect: "NoSchedule"}), contract.WillStall},
		"not selected":      {node("slow", "b"), contract.WillStall},
		"cordoned":          {cordoned, contract.WillStall},
	} {
		selector, _ := labels.Parse("disk!=slow")
		w := fleettest.Healthy("web", 1, "v1", "v2")
		w.Template.Needs = &fleet.Needs{
			Apart: []string{"zone"}, Nodes: []labels.Selector{selector}, Tolerations: []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}},
		}
		p := fleettest.PinnedPlanner(settings.Settings{})
		p.Placement.Nodes = []fleet.Node{node("node-0", "a"), c.spare}
		if got := causeOf(p, &fleet.Namespace{Name: "shop"}, w); got != c.want {
			t.Errorf("%s: cause %q, want %q", name, got, c.want)
		}
	}
}

func TestRemeshLeavesTheWorkloadThatItRunsInAlone(t *testing.T) {
	p := fleettest.PinnedPlanner(settings.Settings{})
	p.Self = fleet.ObjectName{Namespace: "shop", Name: "runner-0"}
	if got := causeOf(p, &fleet.Namespace{Name: "shop"}, fleettest.Healthy("runner", 1, "v1", "v2")); got != contract.OptedOut {
		t.Errorf("cause %q", got)
	}
}

func TestTwoRestartsWithinOneSecondHaveTwoStamps(t *testing.T) {
	step := fleettest.PinnedPlanner(settings.Settings{}).Judge(&fleet.Namespace{Name: "shop"}, fleettest.Healthy("web", 1, "v1", "v2"), nil, fleettest.Monday)
	if first, second := step.Attempt("a", fleettest.Monday.Add(time.Millisecond)), step.Attempt("b", fleettest.Monday.Add(2*time.Millisecond)); first.Stamp() == second.Stamp() {
		t.Errorf("both are stamped %s", first.Stamp())
	}
}

func TestAnEntryWhosePatchNeverLandedIsDropped(t *testing.T) {
	w := fleettest.Healthy("web", 1, "v1", "v2")
	p := fleettest.PinnedPlanner(settings.Settings{})
	attempt := p.Judge(&fleet.Namespace{Name: "shop"}, w, nil, fleettest.Monday).Attempt("dead", fleettest.Monday)
	p.State.Put(ledger.Entry{Workload: w.Ref, UID: w.UID, Attempt: attempt})
	if made := p.Plan(fleettest.SnapshotOf(w), fleettest.Monday); len(made.Settled) != 1 || made.Steps[0].AttemptState != plan.Clear {
		t.Errorf("before the patch: settled %v, standing %v", made.Settled, made.Steps[0].AttemptState)
	}
	w.Template.Stamp = attempt.Stamp()
	if made := p.Plan(fleettest.SnapshotOf(w), fleettest.Monday); len(made.Settled) != 0 || made.Steps[0].AttemptState != plan.InProgress {
		t.Errorf("after the patch: settled %v, standing %v", made.Settled, made.Steps[0].AttemptState)
	}
}

func TestAttemptsInANamespaceThatCannotBeReadStillCount(t *testing.T) {
	p := fleettest.PinnedPlanner(settings.Settings{})
	hidden := func(name string) fleet.Ref { return fleet.Ref{Namespace: "hidden", Kind: fleet.Deployment, Name: name} }
	p.State.Put(ledger.Entry{Workload: hidden("flying"), Attempt: ledger.Attempt{At: fleettest.Monday}})
	p.State.Put(ledger.Entry{Workload: hidden("failed"), Failure: &ledger.Failure{}})
	snapshot := fleettest.SnapshotOf()
	snapshot.Forbidden = []string{"hidden"}
	if made := p.Plan(snapshot, fleettest.Monday); made.Unseen != 1 || len(made.Failures) != 1 || len(made.Settled) != 0 {
		t.Errorf("plan: %+v", made)
	}
}

func TestOnlyAWorkloadThatTheAttemptBrokeIsHealed(t *testing.T) {
	for cause, want := range map[contract.Cause]plan.AttemptState{contract.Crash: plan.Heal, contract.Reverted: plan.Clear} {
		w := fleettest.Healthy("web", 2, "v1", "v3")
		p := fleettest.PinnedPlanner(settings.Settings{})
		w.Status.Updated = 1
		p.State.Put(ledger.Entry{
			Workload: w.Ref, UID: w.UID, Failure: ledger.NewFailure(contract.Hold{Cause: cause}),
			Attempt: ledger.Attempt{At: fleettest.Monday, Method: ledger.Restamp, Target: ledger.Target{Mesh: fleet.Linkerd, Version: "v2"}},
		})
		if got := p.Judge(&fleet.Namespace{Name: "shop"}, w, nil, fleettest.Monday).AttemptState; got != want {
			t.Errorf("after %s: standing %v, want %v", cause, got, want)
		}
	}
}
