package webhook

import (
	"bytes"
	"fmt"
	"io"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/decision/routes"
)

// BenchmarkMutate times whole reviews over TLS on loopback, one after another, with 5,000 Services and routes.
func BenchmarkMutate(b *testing.B) {
	s := shop(5000)
	b.Run("steady", func(b *testing.B) {
		h := New(zerolog.Nop())
		h.Update(routes.NewIndex(s, gates), nil)
		measure(b, h, len(s.Services))
	})
	// Routes that never stop changing: the index is rebuilt for a fifth of the time, which is the most it is allowed.
	b.Run("churning", func(b *testing.B) {
		h := New(zerolog.Nop())
		h.Update(routes.NewIndex(s, gates), nil)
		go func() {
			for b.Context().Err() == nil {
				began := time.Now()
				h.Update(routes.NewIndex(s, gates), nil)
				time.Sleep(4 * time.Since(began))
			}
		}()
		measure(b, h, len(s.Services))
	})
}

func measure(b *testing.B, h *Webhook, apps int) {
	server := httptest.NewTLSServer(h.handler())
	defer server.Close()
	// A pod with a sidecar is about 10 kB.
	spec := `"containers":[{"name":"app","env":[` + strings.Repeat(`{"name":"SOME_PROXY_SETTING","value":"some.value.example:8080"},`, 160) + `{"name":"LAST"}]}]`
	reviews := make([][]byte, 100)
	for i := range reviews {
		reviews[i] = reviewOf(b, creation(podJSON(fmt.Sprint("app-", i*apps/len(reviews)), spec)))
	}
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		response, err := server.Client().Post(server.URL+"/mutate", "application/json", bytes.NewReader(reviews[len(times)%len(reviews)]))
		if err != nil {
			b.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		times = append(times, time.Since(began))
		if err != nil || !bytes.Contains(body, []byte(`"patchType":"JSONPatch"`)) {
			b.Fatalf("got no patch: %v, %s", err, body)
		}
	}
	slices.Sort(times)
	for _, percent := range []int{50, 99} {
		b.ReportMetric(times[len(times)*percent/100].Seconds()*1000, fmt.Sprintf("p%d-ms", percent))
	}
}
