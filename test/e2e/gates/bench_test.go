package gates

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// BenchmarkWebhook times the built binary's answers to meshed pods, in a cluster with 5,000 Services and routes.
func BenchmarkWebhook(b *testing.B) {
	const size = 5000
	r := rig.New(b)
	r.Linkerd(linkerd.Options{})
	installGateways(b, r.Bed)
	r.Namespace("shop", testbed.LinkerdEnabled())
	var filling errgroup.Group
	filling.SetLimit(8)
	for i := range size {
		name := fmt.Sprint("app-", i)
		filling.Go(func() error {
			return r.Cluster.Apply(b.Context(), services("shop", name)+route(routes.HTTPRoute, "shop", name, lattice, name))
		})
	}
	r.Must(filling.Wait())
	reviews := make([][]byte, 100)
	for i := range reviews {
		reviews[i] = reviewOf(r, fmt.Sprint("app-", i*size/len(reviews)))
	}
	began := time.Now()
	h := startHook(r)
	h.awaitReady(true)
	start := time.Since(began)
	client := h.client(true)

	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		response, err := client.Post("https://"+h.address+"/mutate", "application/json", bytes.NewReader(reviews[len(times)%len(reviews)]))
		r.Must(err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		times = append(times, time.Since(began))
		if err != nil || !bytes.Contains(body, []byte("JSONPatch")) {
			b.Fatalf("got no patch: %v, %s", err, body)
		}
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric(start.Seconds(), "start-s")
}

func reviewOf(r *rig.Rig, name string) []byte {
	review, err := json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		Operation: admissionv1.Create, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
		Namespace: "shop", Object: runtime.RawExtension{Object: admitted(r, "shop", name)},
	}})
	r.Must(err)
	return review
}
