package seed

import (
	"bytes"
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func TestAPodIsAsLargeAsARecordedOne(t *testing.T) {
	record := recorded.Load[struct{ Pod corev1.Pod }](t, "mesh-data/linkerd/cases/namespace-annotated.json").Pod
	objects := Mesh{Version: "edge-26.8.2", Anchors: pki.NewRoot().PEM()}.Namespace(0)
	made := objects[len(objects)-1].(*corev1.Pod)
	t.Logf("with its status, a pod has %d bytes", made.Size())
	// The recorded pod never ran.
	record.Status = corev1.PodStatus{}
	made.Status = corev1.PodStatus{}

	for what, size := range map[string]func(*corev1.Pod) int{
		"bytes": (*corev1.Pod).Size, "JSON tokens": func(p *corev1.Pod) int { return tokens(t, p) },
	} {
		got := size(made)
		want := size(&record)
		t.Logf("%d %s, and the record has %d", got, what, want)
		if got*100 < want*95 || got*100 > want*105 {
			t.Errorf("the pods differ by more than 5%% in %s", what)
		}
	}
}

func tokens(t *testing.T, p *corev1.Pod) (n int) {
	text, err := json.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; n++ {
		if _, err := decoder.Token(); err != nil {
			return n
		}
	}
}
