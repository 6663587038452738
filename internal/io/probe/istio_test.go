package probe

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

const sample = `istio_agent_cert_expiry_seconds{resource_name="default"} `

// pages maps metrics pages to the time that they leave, with zero for none.
var pages = map[string]time.Duration{
	sample + "86400\n":                  24 * time.Hour,
	sample + "8.64e+04 1700000000\r\n":  24 * time.Hour,
	"# HELP x\nx 1\n" + sample + "-5\n": -5 * time.Second,
	`istio_agent_cert_expiry_seconds{resource_name="ROOTCA"} 1` + "\n" + sample + "2\n": 2 * time.Second,
	`istio_agent_cert_expiry_seconds{a="}",resource_name="default"} 3` + "\n":           3 * time.Second,
	`istio_agent_cert_expiry_seconds{other_resource_name="default"} 3` + "\n":           0,
	sample + "864":    0,
	sample + "NaN\n":  0,
	sample + "-Inf\n": 0,
	sample + "1e99\n": 0,
	sample + "\n":     0,
	"":                0,
}

func TestReadExpiry(t *testing.T) {
	for page, want := range pages {
		if got, err := readExpiry(strings.NewReader(page)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: %s, %v; want %s", page, got, err, want)
		}
	}
}

func FuzzReadExpiry(f *testing.F) {
	for page := range pages {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		left, err := readExpiry(strings.NewReader(page))
		if err == nil && (!strings.Contains(page, `resource_name="default"`) || left.Abs() > 100*365*24*time.Hour) {
			t.Fatalf("read %s from a page that says no such thing", left)
		}
	})
}

func istioPod(namespace string, i int) *fleet.Pod {
	name := fmt.Sprint(namespace, i)
	return &fleet.Pod{Namespace: namespace, Name: name, UID: types.UID(name), ProxyStarted: time.Now(), Proxy: &fleet.Proxy{Mesh: fleet.Istio}}
}

func dialer(server *httptest.Server) Dial {
	return func(ctx context.Context, _ *fleet.Pod, _ int32) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
}

func TestARedirectOrAnEndlessPageLeavesThePodUnchecked(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"answered 302": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				fmt.Fprintln(w, sample+"1")
				return
			}
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		},
		"reports no": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, strings.Repeat("x 1\n", maxMetrics/4)+sample+"1")
		},
	} {
		server := httptest.NewServer(handler)
		prober := New(dialer(server), time.Now)
		pod := istioPod("shop", 0)
		prober.Probe(t.Context(), []*fleet.Pod{pod}, 0)
		server.Close()
		if _, err := prober.Failure(); prober.Leaf(pod) != nil || err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("leaf %v with error %v, want %q", prober.Leaf(pod), err, name)
		}
	}
}

// silence dials like a network that drops every packet, without the wait.
func silence(dials *atomic.Int32) Dial {
	return func(context.Context, *fleet.Pod, int32) (net.Conn, error) {
		dials.Add(1)
		return nil, &net.OpError{Op: "dial", Err: context.DeadlineExceeded}
	}
}

func TestOneSilentNamespaceNeitherStopsNorSlowsTheRest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, sample+"60") }))
	defer server.Close()
	var dials atomic.Int32
	var pods []*fleet.Pod
	for i := range 500 {
		pods = append(pods, istioPod("locked", i))
	}
	open := istioPod("open", 0)
	prober := New(func(ctx context.Context, pod *fleet.Pod, port int32) (net.Conn, error) {
		if pod == open {
			return dialer(server)(ctx, pod, port)
		}
		return silence(&dials)(ctx, pod, port)
	}, time.Now)

	prober.Probe(t.Context(), append(pods, open), 0)
	if prober.Leaf(open) == nil || dials.Load() > silentLimit+Parallelism {
		t.Errorf("leaf %v in the open namespace, after %d dials in the locked one", prober.Leaf(open), dials.Load())
	}
}

func TestWhereNothingAnswersProbingEndsForThePass(t *testing.T) {
	var dials atomic.Int32
	prober := New(silence(&dials), time.Now)
	prober.Probe(t.Context(), []*fleet.Pod{istioPod("a", 0)}, 0)
	prober.Probe(t.Context(), []*fleet.Pod{istioPod("b", 0)}, 0)
	if total, err := prober.Failure(); !total || err == nil || dials.Load() != 1 {
		t.Errorf("%d dials, total failure %t: %v", dials.Load(), total, err)
	}
}
