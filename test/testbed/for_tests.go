package testbed

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// ownPoolSize bounds the clusters of a test binary that runs alone.
const ownPoolSize = 4

// poolSocket is where New borrows, between the start and the end of Main.
var poolSocket string

// Main runs a package's tests with a pool of clusters for New, and exits. It is called from
// TestMain; cleanups run after the tests.
func Main(m *testing.M, cleanups ...func()) {
	socket, closePool, err := FindPool()
	if err != nil {
		fmt.Fprintln(os.Stderr, "open a pool of clusters:", err)
		os.Exit(1)
	}
	poolSocket = socket
	code := m.Run()
	closePool()
	for _, cleanup := range cleanups {
		cleanup()
	}
	os.Exit(code)
}

// FindPool returns the socket of the pool that PoolVariable names, or else of a new one.
func FindPool() (socket string, closePool func(), err error) {
	shared := os.Getenv(PoolVariable)
	if shared != "" {
		return shared, func() {}, nil
	}
	own, err := NewPool(ownPoolSize)
	if err != nil {
		return "", nil, err
	}
	return own.Socket, own.Close, nil
}

// SkipIfShort keeps a test that needs a cluster out of make test-unit.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped under -short: this test needs a cluster")
	}
}

// New gives the test an empty cluster to itself, until it ends.
func New(t testing.TB) *Bed {
	t.Helper()
	SkipIfShort(t)
	if poolSocket == "" {
		t.Fatal("testbed.New needs the package's TestMain to call testbed.Main")
	}
	cluster, err := Borrow(t.Context(), poolSocket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Longer than the pool's own limit, whose error says more.
		ctx, cancel := context.WithTimeout(context.Background(), 2*kube.Patience)
		defer cancel()
		if t.Failed() {
			t.Log(cluster.Describe(ctx))
		}
		if err := cluster.GiveBack(ctx); err != nil {
			t.Errorf("reset the test bed: %v", err)
		}
	})
	return &Bed{Cluster: cluster, t: t}
}
