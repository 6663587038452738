package recipe

import (
	"testing"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
)

func TestAWorkloadGetsTheRecipeThatReplacesItsPods(t *testing.T) {
	for _, tc := range []struct {
		name          string
		kind          fleet.Kind
		onDelete      bool
		owner         *fleet.Owner
		evictionAsked bool
		want          ledger.Method
	}{
		{name: "a Deployment", kind: fleet.Deployment, want: ledger.Restamp},
		{name: "a StatefulSet", kind: fleet.StatefulSet, want: ledger.Restamp},
		{name: "a Rollout", kind: fleet.Rollout, want: ledger.RestartAt},
		{name: "a StatefulSet that updates on delete", kind: fleet.StatefulSet, onDelete: true, want: ledger.Evict},
		{name: "an operator's Deployment", kind: fleet.Deployment, owner: &fleet.Owner{}, want: ledger.Evict},
		{name: "an operator's Rollout", kind: fleet.Rollout, owner: &fleet.Owner{}, want: ledger.Evict},
		{name: "a Rollout that asks for eviction", kind: fleet.Rollout, evictionAsked: true, want: ledger.Evict},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := &fleet.Workload{Controller: tc.owner}
			w.Kind = tc.kind
			w.Strategy.OnDelete = tc.onDelete
			got := For(w, tc.evictionAsked)
			if got.Method != tc.want {
				t.Errorf("got the method %q, want %q", got.Method, tc.want)
			}
			if resumed := Of(got.Method); resumed != got {
				t.Errorf("a later pass would go on with %+v, but the restart began with %+v", resumed, got)
			}
		})
	}
}

func TestAMethodOfALaterReleaseWritesAndEvictsNothing(t *testing.T) {
	if got := Of("drain"); got.Stamp != NoField || got.Evicts || got.Method != "drain" {
		t.Errorf("got %+v", got)
	}
}
