package function_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/function"
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// TestMain points the environment at a test bed, since an Example has no other way to get a cluster.
func TestMain(m *testing.M) {
	flag.Parse()
	run := withStaleShop
	if testing.Short() {
		run = withoutCluster
	}
	if err := run(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// withoutCluster leaves out the Example, which cannot skip itself.
func withoutCluster(_ context.Context, m *testing.M) error {
	if err := flag.Set("test.skip", "^Example$"); err != nil {
		return err
	}
	return runAgainst(m, os.DevNull)
}

func withStaleShop(ctx context.Context, m *testing.M) error {
	socket, closePool, err := testbed.FindPool()
	if err != nil {
		return err
	}
	defer closePool()
	cluster, err := testbed.Borrow(ctx, socket)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	mesh, err := cluster.InstallLinkerd(ctx, linkerd.Options{})
	if err != nil {
		return err
	}
	if err := errors.Join(
		cluster.Create(ctx, testbed.Namespace("shop", testbed.LinkerdEnabled()), testbed.Deployment("shop", "web")),
		cluster.Settle(ctx), mesh.Upgrade(ctx, linkerd.NewVersion),
	); err != nil {
		return err
	}
	if err := runAgainst(m, cluster.Kubeconfig()); err != nil {
		return err
	}
	return cluster.GiveBack(ctx)
}

// runAgainst keeps the developer's own settings and cluster away from the tests.
func runAgainst(m *testing.M, kubeconfig string) error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "REMESH_") || strings.HasPrefix(name, "K_") || name == "KUBERNETES_SERVICE_HOST" {
			_ = os.Unsetenv(name)
		}
	}
	if err := errors.Join(os.Setenv("KUBECONFIG", kubeconfig), os.Setenv("REMESH_LOG_LEVEL", "error")); err != nil {
		return err
	}
	m.Run()
	return nil
}

func timer(data string) event.Event {
	e := event.New()
	e.SetType("timer")
	e.SetSource("test")
	e.SetID("1")
	e.DataEncoded = []byte(data)
	return e
}

func TestHandleSaysWhyItRanNoPass(t *testing.T) {
	stopped := function.New()
	if err := stopped.Stop(t.Context()); err != nil {
		t.Fatal(err)
	}
	working := function.New()
	t.Setenv("REMESH_CONCURRENCY", "many")
	for text, c := range map[string]struct {
		f *function.Function
		e event.Event
	}{
		"REMESH_CONCURRENCY": {function.New(), timer("")},
		"shutting down":      {stopped, timer("")},
		`"namespace"`:        {working, timer(`{"namespace":"shop"}`)},
		"no id":              {working, event.Event{}},
	} {
		if reply, err := c.f.Handle(t.Context(), c.e); reply != nil || err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, %v; want an error that names %s", reply, err, text)
		}
	}
}

func TestAFailedOutcomeIsAcknowledgedAndItsSummaryStartsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	f := function.New()
	reply, err := f.Handle(t.Context(), timer(`{"mesh":"istio","dryRun":true}`))
	if err != nil || reply.Extensions()["outcome"] != "failed" {
		t.Fatalf("asked for a mesh that is not there: got %v, %v", reply, err)
	}
	if again, err := f.Handle(t.Context(), *reply); again != nil || err != nil {
		t.Errorf("got %v, %v", again, err)
	}
}

func TestWithoutAClusterTheEventIsNotAcknowledged(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	reply, err := function.New().Handle(t.Context(), timer(""))
	if err == nil || reply == nil || reply.Extensions()["outcome"] != "failed" {
		t.Errorf("got %v, %v", reply, err)
	}
}

func TestBadSettingsStartNoPassByAnyWayIn(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("REMESH_NAMESPACES", "")
	f := function.New()
	request, _ := f.Accept(timer(""))
	queued, _ := f.Submit(t.Context(), request)
	for _, result := range []contract.PassResult{queued, f.Run(t.Context(), request)} {
		if result.Summary.PassID != "" || result.Fault == nil || !strings.Contains(result.Fault.Error(), "REMESH_NAMESPACES") {
			t.Errorf("pass %q ended with %v", result.Summary.PassID, result.Fault)
		}
	}
}
