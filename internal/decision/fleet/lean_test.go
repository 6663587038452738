package fleet_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/remesh-dev/remesh/bench/seed"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func seededPod() *corev1.Pod {
	objects := seed.Mesh{Version: "edge-26.8.2", Anchors: pki.NewRoot().PEM()}.Namespace(0)
	return objects[len(objects)-1].(*corev1.Pod)
}

func wireOf(t testing.TB, p *corev1.Pod) []byte {
	t.Helper()
	wire, err := p.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return wire
}

var otherPod = sync.OnceValue(seededPod)

// recycle passes another pod through. Nothing of it may show in a record made before or after.
func recycle(t *testing.T, p *fleet.LeanPod) {
	t.Helper()
	p.Recycle()
	if err := p.Unmarshal(wireOf(t, otherPod())); err != nil {
		t.Fatal(err)
	}
	p.Recycle()
}

// expectSameRecord decodes the bytes both ways, and compares the records.
func expectSameRecord(t *testing.T, wire []byte) {
	t.Helper()
	var full corev1.Pod
	var lean fleet.LeanPod
	recycle(t, &lean)
	fullErr := full.Unmarshal(wire)
	leanErr := lean.Unmarshal(slices.Clone(wire))
	if fullErr != nil {
		// The damage may lie in a part that is skipped.
		return
	}
	if leanErr != nil {
		t.Fatalf("the lean decoder refuses a pod: %v", leanErr)
	}
	r := fleet.NewReducer(false)
	got := r.Pod(&lean.Pod)
	recycle(t, &lean)
	if want := r.Pod(&full); !reflect.DeepEqual(got, want) {
		t.Fatalf("pod %s reduces to\n%+v\nwant\n%+v", full.Name, got, want)
	}
}

func TestALeanPodReducesAsEveryRecordedPodDoes(t *testing.T) {
	found := 0
	err := filepath.WalkDir(filepath.Join(recorded.Dir(t), "mesh-data"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".json" {
			return err
		}
		text, err := os.ReadFile(path)
		var record struct{ Pod *corev1.Pod }
		if json.Unmarshal(text, &record) == nil && record.Pod != nil {
			found++
			expectSameRecord(t, wireOf(t, record.Pod))
			// Without an owner, a pod's own spec is read as a template.
			record.Pod.OwnerReferences = nil
			expectSameRecord(t, wireOf(t, record.Pod))
		}
		return err
	})
	if err != nil || found < 40 {
		t.Fatalf("found %d recorded pods: %v", found, err)
	}
}

// With every field set, this fails as soon as the Reducer reads one that is cut.
func TestALeanPodReducesAsOneWithEveryFieldSetDoes(t *testing.T) {
	meshed := seededPod()
	for n := range int64(60) {
		var p corev1.Pod
		randfill.NewWithSeed(n).NilChance(0).NumElements(1, 2).Funcs(func(*resource.Quantity, randfill.Continue) {}, func(*metav1.FieldsV1, randfill.Continue) {}).Fill(&p)
		proxy := &p.Spec.InitContainers[0]
		name := fleet.ProxyName(fleet.Linkerd)
		proxy.Env = append(proxy.Env, meshed.Spec.InitContainers[1].Env...)
		if n%2 == 0 {
			name = fleet.ProxyName(fleet.Istio)
			p.Annotations[fleet.IstioStatus] = "{}"
			proxy.Env = append(proxy.Env, corev1.EnvVar{Name: "SECRET_TTL", Value: "1h"})
		}
		proxy.Name = name
		p.Status.InitContainerStatuses[0].Name = name
		expectSameRecord(t, wireOf(t, &p))
	}
}

func TestALeanPodIsUnderHalfOfAMeshedOne(t *testing.T) {
	full := seededPod()
	var lean fleet.LeanPod
	if err := lean.Unmarshal(wireOf(t, full)); err != nil || lean.Size() > full.Size()/2 {
		t.Errorf("%d bytes of %d are left: %v", lean.Size(), full.Size(), err)
	}
}

func TestALeanPodThatIsCutShortIsRefused(t *testing.T) {
	wire := wireOf(t, seededPod())
	for end := range wire {
		if new(corev1.Pod).Unmarshal(wire[:end]) != nil && new(fleet.LeanPod).Unmarshal(slices.Clone(wire[:end])) == nil {
			t.Fatalf("the first %d bytes pass for a pod", end)
		}
	}
}

func FuzzLeanPod(f *testing.F) {
	f.Add(wireOf(f, seededPod()))
	f.Fuzz(expectSameRecord)
}

func BenchmarkReadingAPod(b *testing.B) {
	wire := wireOf(b, seededPod())
	r := fleet.NewReducer(false)
	buffer := make([]byte, len(wire))
	for _, name := range []string{"whole", "lean"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			p := new(fleet.LeanPod)
			for b.Loop() {
				p.Recycle()
				decode := p.Unmarshal
				if name == "whole" {
					p = new(fleet.LeanPod)
					decode = p.Pod.Unmarshal
				}
				copy(buffer, wire)
				if decode(buffer) != nil || r.Pod(&p.Pod) == nil {
					b.Fatal("the pod was not read")
				}
			}
		})
	}
}
