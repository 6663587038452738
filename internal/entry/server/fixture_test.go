package server

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/function"
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/entry/access"
	"github.com/remesh-dev/remesh/internal/output/metrics"
)

// longestWait only turns a hang into a failure, so it is long enough for a busy machine.
const longestWait = 3 * time.Minute

// fixture is a real server in front of a scripted pass and sink.
type fixture struct {
	settings    settings.Settings
	readTimeout time.Duration
	// pass may block, alter the summary and return a fault.
	pass    func(context.Context, *contract.Summary) error
	deliver func(context.Context, event.Event) error

	t       *testing.T
	server  *Server
	address string
	client  *http.Client
	passes  atomic.Int32
	log     lockedText
	stop    func() error
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (f *fixture) start(t *testing.T) *fixture {
	t.Helper()
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	f.t = t
	f.settings.Listen = "127.0.0.1:0"
	f.client = &http.Client{Transport: &http.Transport{}, Timeout: longestWait}
	if f.deliver != nil {
		f.settings.Sink = "scripted"
	}
	guard, err := access.NewGuard(f.settings.Events, nil)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := Listen(f.settings.Events)
	if err != nil {
		t.Fatal(err)
	}
	f.address = listener.Addr().String()
	f.server = &Server{Settings: f.settings, Guard: guard, Log: zerolog.New(&f.log), ReadTimeout: f.readTimeout}
	f.server.Metrics = metrics.New(func() int { return f.server.Function.Senders() })
	f.server.Function = function.With(function.Config{
		RunPass: f.run, Deliver: f.deliver, Settings: f.settings, Observe: f.server.Metrics.Observe, Log: f.server.Log,
	})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- f.server.Serve(ctx, listener) }()
	f.stop = sync.OnceValue(func() error { f.client.CloseIdleConnections(); cancel(); return <-ended })
	t.Cleanup(func() {
		if err := f.stop(); err != nil {
			t.Error(err)
		}
	})
	return f
}

func (f *fixture) run(ctx context.Context, r contract.Request) (summary contract.Summary, err error) {
	summary = contract.NewSummary(fmt.Sprint("pass-", f.passes.Add(1)), r.Trigger, r.DryRun, time.Now())
	summary.Outcome = contract.Converged
	summary.FinishedAt = time.Now()
	if f.pass != nil {
		err = f.pass(ctx, &summary)
	}
	return summary, err
}

type answer struct {
	status int
	header http.Header
	body   string
}

// post sends a timer event in binary mode, with further headers in pairs.
func (f *fixture) post(data string, pairs ...string) answer {
	return f.do(http.MethodPost, "/", strings.NewReader(data), pairs...)
}

func (f *fixture) do(method, path string, body io.Reader, pairs ...string) answer {
	request, _ := http.NewRequestWithContext(f.t.Context(), method, "http://"+f.address+path, body)
	request.Header = http.Header{"Ce-Specversion": {"1.0"}, "Ce-Type": {"timer"}, "Ce-Source": {"ci"}, "Ce-Id": {"1"}}
	for i := 0; i < len(pairs); i += 2 {
		request.Header.Set(pairs[i], pairs[i+1])
	}
	response, err := f.client.Do(request)
	if err != nil {
		f.t.Error(err)
		return answer{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

func (f *fixture) await(what string, condition func() bool) {
	f.t.Helper()
	poll := time.Tick(time.Millisecond)
	deadline := time.After(longestWait)
	for !condition() {
		select {
		case <-poll:
		case <-deadline:
			f.t.Fatalf("waited in vain for %s", what)
		}
	}
}
