package mesh_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/mesh/istio"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
	"github.com/remesh-dev/remesh/test/recorded"
)

// recordedAt is within the dates of the recorded certificates.
var recordedAt = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// record is what the recorded cases have in common.
type record struct {
	Namespace corev1.Namespace       `json:"namespace"`
	Template  corev1.PodTemplateSpec `json:"template"`
	Pod       corev1.Pod             `json:"pod"`
}

func load[T any](t *testing.T, name string) *T {
	t.Helper()
	return new(recorded.Load[T](t, "mesh-data/"+name+".json"))
}

// eachRecord runs a subtest for every file of a recorded folder.
func eachRecord(t *testing.T, folder string, test func(t *testing.T, name string)) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(recorded.Dir(t), "mesh-data", folder, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no records in %s: %v", folder, err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

func (r record) workload() (*fleet.Namespace, *fleet.Workload) {
	reducer := fleet.NewReducer(true)
	w := reducer.Deployment(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace.Name, Name: "recorded"}, Spec: appsv1.DeploymentSpec{Template: r.Template},
	})
	w.Pods = []*fleet.Pod{reducer.Pod(&r.Pod)}
	return reducer.Namespace(&r.Namespace), w
}

func (r record) diagnose(cp *fleet.ControlPlane) mesh.Finding {
	ns, w := r.workload()
	return mesh.Set{istio.Discover(cp, nil), linkerd.Discover(cp, nil)}.Diagnose(ns, w, mesh.Evidence{}, recordedAt)
}

func expectReasons(t *testing.T, when string, f mesh.Finding, want ...contract.Reason) {
	t.Helper()
	if !slices.Equal(f.Reasons, want) {
		t.Errorf("%s: reasons %v (from %q to %q, as %s), want %v", when, f.Reasons, f.From, f.To(), f.Expect.Because, want)
	}
}

// only returns the reason if it applies.
func only(applies bool, reason contract.Reason) []contract.Reason {
	if applies {
		return []contract.Reason{reason}
	}
	return nil
}

func drift(a, b *corev1.Pod) []string {
	reducer := fleet.NewReducer(true)
	return reducer.Pod(a).Proxy.Config.Diff(reducer.Pod(b).Proxy.Config)
}
