package testbed

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// poolSize bounds the clusters of one test binary. Each is started only when all others are busy.
const poolSize = 4

// shared is the pool of the running test binary, between the start and the end of Main.
var shared *pool

type pool struct {
	// slots holds one token for each cluster in use.
	slots chan struct{}
	mu    sync.Mutex
	idle  []*Cluster
}

// Main runs a package's tests with a pool of clusters for New, and exits. It is called from
// TestMain; cleanups run after the tests.
func Main(m *testing.M, cleanups ...func()) {
	shared = &pool{slots: make(chan struct{}, poolSize)}
	code := m.Run()
	for _, cluster := range shared.idle {
		cluster.Stop()
	}
	for _, cleanup := range cleanups {
		cleanup()
	}
	os.Exit(code)
}

// New gives the test an empty cluster to itself, until it ends.
func New(t testing.TB) *Bed {
	t.Helper()
	if shared == nil {
		t.Fatal("testbed.New needs the package's TestMain to call testbed.Main")
	}
	shared.slots <- struct{}{}
	t.Cleanup(func() { <-shared.slots })
	cluster, err := shared.take(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	bed := &Bed{Cluster: cluster, t: t}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), kube.Patience)
		defer cancel()
		if t.Failed() {
			t.Log(cluster.Describe(ctx))
		}
		if err := shared.giveBack(ctx, cluster); err != nil {
			t.Errorf("reset the test bed: %v", err)
		}
	})
	return bed
}

func (p *pool) take(ctx context.Context) (*Cluster, error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		defer p.mu.Unlock()
		cluster := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return cluster, nil
	}
	p.mu.Unlock()
	return Start(ctx, Options{})
}

func (p *pool) giveBack(ctx context.Context, cluster *Cluster) error {
	if err := cluster.Reset(ctx); err != nil {
		cluster.Stop()
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, cluster)
	return nil
}
