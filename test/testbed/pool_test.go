package testbed_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

func TestAPoolLendsOneControlPlaneInTurnAndStopsOneThatIsNotGivenBack(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	pool, err := testbed.NewPool(1)
	must(err)
	defer pool.Close()
	first, err := testbed.Borrow(t.Context(), pool.Socket)
	must(err)
	defer first.Stop()
	must(first.Create(t.Context(), testbed.Deployment("default", "web")))
	must(first.Settle(t.Context()))

	var second *testbed.Cluster
	borrowed := make(chan error, 1)
	go func() {
		var err error
		second, err = testbed.Borrow(t.Context(), pool.Socket)
		borrowed <- err
	}()
	must(first.GiveBack(t.Context()))
	must(<-borrowed)
	defer second.Stop()
	want(t, "the second borrower's control plane", second.Kubeconfig(), first.Kubeconfig())
	must(second.Create(t.Context(), testbed.Deployment("default", "web")))
	must(second.Settle(t.Context()))

	second.Stop()
	must(kube.Until(t.Context(), "the control plane's files to go", func(context.Context) error {
		_, err := os.Stat(second.Kubeconfig())
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.New("they are still there")
	}))
}
