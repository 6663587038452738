package seed

import (
	"runtime"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/schedule"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// ceiling is the most pods that Kubernetes supports in a cluster.
const ceiling = 150_000

// BenchmarkPlanning150000Pods times all that a pass decides between its reading and its first restart.
func BenchmarkPlanning150000Pods(b *testing.B) {
	injected := Mesh{Version: "edge-26.8.2", Anchors: pki.NewRoot().PEM()}
	before := liveHeap()
	snapshot := snapshotOf(injected, ceiling)
	records := liveHeap() - before
	for _, c := range []struct {
		name, version string
		stale         int
	}{{"current", injected.Version, 0}, {"stale", "edge-26.8.3", len(snapshot.Workloads)}} {
		b.Run(c.name, func(b *testing.B) {
			meshes := mesh.Set{linkerd.Discover(controlPlane(Mesh{Version: c.version, Anchors: injected.Anchors}), snapshot.Namespaces)}
			b.ReportAllocs()
			for b.Loop() {
				planner := &plan.Planner{Settings: settings.Settings{Concurrency: 10, MaxFailures: 3}, Meshes: meshes}
				now := time.Now()
				planner.Evidence.Trust = planner.Assess(snapshot, false, now)
				made := planner.Plan(snapshot, now)
				if pending := schedule.New(made, schedule.Holds{}, planner.Settings, ledger.State{}).Left(); made.Pods != ceiling || pending != c.stale {
					b.Fatalf("the plan has %d pods and %d restarts", made.Pods, pending)
				}
			}
			b.ReportMetric(records/(1<<20), "MiB-of-records")
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func snapshotOf(m Mesh, pods int) *fleet.Snapshot {
	r := fleet.NewReducer(false)
	s := &fleet.Snapshot{Whole: true, Namespaces: map[string]*fleet.Namespace{"linkerd": {Name: "linkerd"}}}
	parts := fleet.Parts{SetOwners: map[types.UID]types.UID{}}
	for n := range pods / Pods {
		for _, object := range m.Namespace(n) {
			switch o := object.(type) {
			case *corev1.Namespace:
				s.Namespaces[o.Name] = r.Namespace(o)
			case *appsv1.Deployment:
				parts.Workloads = append(parts.Workloads, r.Deployment(o))
			case *appsv1.ReplicaSet:
				parts.SetOwners[o.UID] = o.OwnerReferences[0].UID
			case *corev1.Pod:
				parts.Pods = append(parts.Pods, r.Pod(o))
			}
		}
	}
	s.Workloads, s.Strays = fleet.Join(parts)
	return s
}

func controlPlane(m Mesh) *fleet.ControlPlane {
	config := func(name, key, value string) *fleet.ConfigMap {
		return &fleet.ConfigMap{ObjectName: fleet.ObjectName{Namespace: "linkerd", Name: name}, Data: map[string]string{key: value}}
	}
	cp := &fleet.ControlPlane{
		Webhooks:   []fleet.Webhook{{Name: "linkerd-proxy-injector.linkerd.io", Namespaces: labels.Everything(), Objects: labels.Everything()}},
		ConfigMaps: []*fleet.ConfigMap{config(linkerd.ConfigName, "values", "linkerdVersion: "+m.Version), config(linkerd.RootsName, "ca-bundle.crt", m.Anchors)},
	}
	for _, component := range []string{"identity", "destination", "proxy-injector"} {
		cp.Workloads = append(cp.Workloads, fleet.NewReducer(false).Deployment(deployment("linkerd", "linkerd-"+component)))
	}
	return cp
}
