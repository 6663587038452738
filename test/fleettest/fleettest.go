// Package fleettest builds small fleets of records for the tests of the planner and the schedule.
package fleettest

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Monday is the time at which the fleets are healthy.
var Monday = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

type pinnedMesh struct{}

func (pinnedMesh) Name() fleet.Mesh                     { return fleet.Linkerd }
func (pinnedMesh) Installs() []contract.Mesh            { return nil }
func (pinnedMesh) NotReady(string) string               { return "" }
func (pinnedMesh) Certificates() mesh.Certificates      { return mesh.Certificates{} }
func (pinnedMesh) Assess(trust.Situation) trust.Verdict { return trust.Verdict{} }
func (pinnedMesh) Warnings() []string                   { return nil }
func (pinnedMesh) Expect(_ *fleet.Namespace, t *fleet.Template) mesh.Expectation {
	return mesh.Expectation{Inject: true, Version: t.Annotations["version"]}
}

// PinnedPlanner plans for a mesh that gives every pod the version that its template names.
func PinnedPlanner(s settings.Settings) *plan.Planner {
	s.RolloutTimeout = time.Minute
	return &plan.Planner{Settings: s, Meshes: mesh.Set{pinnedMesh{}}}
}

// Healthy is a surge-only Deployment in namespace shop whose pods run one version and should run another.
func Healthy(name string, replicas int, runs, wants string) *fleet.Workload {
	w := &fleet.Workload{
		Ref: fleet.Ref{Namespace: "shop", Kind: fleet.Deployment, Name: name}, UID: types.UID(name), Annotations: map[string]string{},
		Template: fleet.Template{Annotations: map[string]string{"version": wants}}, Replicas: replicas, Strategy: fleet.Strategy{Surge: 1},
		Status: fleet.Status{Observed: true, Total: replicas, Updated: replicas, Available: replicas},
	}
	for i := range replicas {
		w.Pods = append(w.Pods, &fleet.Pod{
			Name: fmt.Sprint(name, "-", i), Node: fmt.Sprint("node-", i), Labels: map[string]string{"app": name}, Ready: true,
			Created: Monday.Add(-time.Hour), Proxy: &fleet.Proxy{Mesh: fleet.Linkerd, Image: "proxy:" + runs},
		})
	}
	return w
}

// SnapshotOf is a whole cluster with the namespace shop.
func SnapshotOf(workloads ...*fleet.Workload) *fleet.Snapshot {
	return &fleet.Snapshot{Whole: true, Namespaces: map[string]*fleet.Namespace{"shop": {Name: "shop"}}, Workloads: workloads}
}
