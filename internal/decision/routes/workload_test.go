package routes_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/routes"
)

func TestAWorkloadIsJudgedByItsPodsAndItsTemplate(t *testing.T) {
	index := indexOf(t, slices.Concat(common, of(
		service("shop", "first", "selector: {statefulset.kubernetes.io/pod-name: db-0}"), httpRoute("shop", public, web+", {name: first}"),
	)))
	routed := map[string]string{"app": "web"}
	other := map[string]string{"app": "db"}
	first := map[string]string{"app": "db", "statefulset.kubernetes.io/pod-name": "db-0"}
	for _, c := range []struct {
		name     string
		template map[string]string
		pods     []*fleet.Pod
		via      []string
		lack     routes.Lack
	}{
		{name: "nothing selects it", template: other, pods: []*fleet.Pod{{Labels: other}}},
		{name: "its pods have the gate", template: routed, pods: []*fleet.Pod{{Labels: routed, Gates: lattice}}, via: viaPublic},
		{"one pod lacks it", routed, []*fleet.Pod{{Labels: routed, Gates: lattice}, {Labels: routed, Gates: cloud}}, viaPublic, routes.Lack{Common: lattice}},
		{name: "a terminating pod does not count", template: routed, pods: []*fleet.Pod{{Labels: routed, Terminating: true}}, via: viaPublic},
		{name: "only its next pod is selected", template: routed, pods: []*fleet.Pod{{Labels: other}}, via: viaPublic},
		{"one pod is selected by its name", other, []*fleet.Pod{{Labels: first}, {Labels: other}}, viaPublic, routes.Lack{Particular: lattice}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := &fleet.Workload{Ref: fleet.Ref{Namespace: "shop"}, Template: fleet.Template{Labels: c.template}, Pods: c.pods}
			if got := index.OfWorkload(w).Via; !slices.Equal(got, c.via) {
				t.Errorf("exposed by %q, want %q", got, c.via)
			}
			if got := index.Lack(w); !reflect.DeepEqual(got, c.lack) {
				t.Errorf("lacks %+v, want %+v", got, c.lack)
			}
		})
	}
}
