package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func heldUntil(release <-chan struct{}) func(context.Context, *contract.Summary) error {
	return func(ctx context.Context, _ *contract.Summary) error {
		select {
		case <-release:
			return nil
		case <-ctx.Done():
			return &contract.PassError{Fault: contract.Interrupted, Err: ctx.Err()}
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAThousandEventsAtOnceCostTwoPassesAndKeepNoBodies(t *testing.T) {
	release := make(chan struct{})
	f := (&fixture{readTimeout: longestWait, pass: heldUntil(release)}).start(t)
	data := `{"mesh":"istio"}` + strings.Repeat(" ", 128<<10)
	before := liveHeap()
	var senders sync.WaitGroup
	for i := range 1000 {
		senders.Go(func() {
			if got := f.post(data, "ce-id", fmt.Sprint(i)); got.status != 200 || got.header.Get("Ce-Outcome") != "converged" {
				t.Errorf("sender %d got %+v", i, got)
			}
		})
	}
	f.await("all to wait", func() bool { return f.server.Function.Senders() == 1000 })
	// The bodies come to 125 MiB. What remains is the buffers of both ends' connections.
	if grown := liveHeap() - before; grown > 48<<20 {
		t.Errorf("the waiting senders hold %d MiB", grown>>20)
	}
	close(release)
	senders.Wait()
	if f.passes.Load() != 2 {
		t.Errorf("%d passes ran", f.passes.Load())
	}
}

const rawEvent = "POST / HTTP/1.1\r\nHost: remesh\r\nConnection: close\r\nce-specversion: 1.0\r\nce-type: timer\r\nce-source: ci\r\nce-id: 1\r\n"

func (f *fixture) dial(text string) net.Conn {
	f.t.Helper()
	conn, err := net.Dial("tcp", f.address)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprint(conn, text)
	return conn
}

func TestSlowSendersTimeOutAndSlowPassesDoNot(t *testing.T) {
	release := make(chan struct{})
	f := (&fixture{readTimeout: 1500 * time.Millisecond, pass: heldUntil(release)}).start(t)
	patient := f.dial(rawEvent + "Content-Length: 2\r\n\r\n{}")
	f.await("the pass", func() bool { return f.passes.Load() == 1 })
	noHeaders := f.dial(rawEvent)
	noBody := f.dial(rawEvent + "Content-Length: 15\r\n\r\n")
	if got, err := io.ReadAll(noHeaders); err != nil || len(got) > 0 {
		t.Errorf("unfinished headers: got %q, %v", got, err)
	}
	if got, _ := io.ReadAll(noBody); !strings.HasPrefix(string(got), "HTTP/1.1 408") {
		t.Errorf("an unfinished body: got %q", got)
	}
	close(release)
	if got, _ := io.ReadAll(patient); !strings.HasPrefix(string(got), "HTTP/1.1 200") || f.passes.Load() != 1 {
		t.Errorf("after %d passes, the sender who waited got %q", f.passes.Load(), got)
	}
}

func TestAHangUpLeavesThePassToFinishAndReport(t *testing.T) {
	release := make(chan struct{})
	delivered := make(chan event.Event, 1)
	f := (&fixture{pass: heldUntil(release), deliver: func(_ context.Context, e event.Event) error { delivered <- e; return nil }}).start(t)
	conn := f.dial(rawEvent + "\r\n")
	f.await("the pass", func() bool { return f.passes.Load() == 1 })
	_ = conn.Close()
	f.await("the hang-up", func() bool { return f.server.Function.Senders() == 0 })
	select {
	case release <- struct{}{}:
		<-delivered
	case <-delivered:
		t.Error("the pass was cancelled")
	}
}

func TestShutdownDeliversTheSummaryAndAsksForARetry(t *testing.T) {
	delivered := make(chan error, 1)
	f := (&fixture{pass: heldUntil(nil), deliver: func(ctx context.Context, _ event.Event) error { delivered <- ctx.Err(); return nil }}).start(t)
	answered := make(chan answer, 1)
	go func() { answered <- f.post("") }()
	f.await("the pass", func() bool { return f.passes.Load() == 1 })
	if err := errors.Join(f.stop(), <-delivered); err != nil {
		t.Error(err)
	}
	if got := <-answered; got.status != 503 || got.header.Get("Retry-After") == "" {
		t.Errorf("got %+v", got)
	}
}

func TestARenewedCertificateIsServedWithoutARestart(t *testing.T) {
	root := pki.NewRoot()
	dir := t.TempDir()
	f := &fixture{}
	f.settings.TLSCertFile = filepath.Join(dir, "crt")
	f.settings.TLSKeyFile = filepath.Join(dir, "key")
	write := func(cert, key *pki.Cert) {
		if err := errors.Join(
			os.WriteFile(f.settings.TLSCertFile, []byte(cert.PEM()), 0o600), os.WriteFile(f.settings.TLSKeyFile, []byte(key.KeyPEM()), 0o600),
		); err != nil {
			t.Fatal(err)
		}
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(root.PEM()))
	served := func() string {
		conn, err := tls.Dial("tcp", f.address, &tls.Config{RootCAs: pool})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		return string(conn.ConnectionState().PeerCertificates[0].Raw)
	}
	first := root.NewLeaf("127.0.0.1")
	second := root.NewLeaf("127.0.0.1")
	write(first, first)
	f.start(t)
	before := served()
	write(second, first)
	if served() != before {
		t.Error("a half-written pair was served")
	}
	write(second, second)
	if served() == before {
		t.Error("the old certificate is still served")
	}
}
