package pass_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
)

func TestReadingCostsAFixedHandfulOfLists(t *testing.T) {
	s := newShop(t, "web")
	s.Settle()
	s.Expect(s.Plan(), converged)
	few := len(s.Audit())
	for _, name := range numbered("more", 10) {
		s.Deployment("shop", name, testbed.Replicas(2))
	}
	s.Settle()
	s.ResetAudit()

	s.Expect(s.Plan(), converged)
	if many := s.Audit(); len(many) != few {
		t.Errorf("%d requests for 11 workloads and %d for one: %v", len(many), few, many)
	}
}

func TestNamedNamespacesAloneAreReadAndTouched(t *testing.T) {
	s := newShop(t, "web")
	for _, name := range []string{"team-a", "team-b", "other"} {
		s.Namespace(name, testbed.LinkerdEnabled(), testbed.Label("owner", name))
		s.Deployment(name, name)
	}
	s.upgrade()

	s.Expect(s.Plan("-n", "team-*", "--exclude-namespaces", "team-b"), incomplete, "team-a planned")
	s.Expect(s.Plan("--namespace-selector", "owner=other"), incomplete, "other planned")
	s.Expect(s.StartEvent(event("1", "timer", `{"namespaces":["team-b"]}`), "-n", "team-*").Wait(), converged, "team-b restarted")
	run := s.Run("-n", "shop, shpo")
	s.Expect(run, incomplete, "web restarted")
	s.Contains(run.Warned(), "namespace shpo does not exist")
	for _, entry := range s.Audit() {
		if (entry.Resource == "pods" || entry.Resource == "replicasets" || entry.Resource == "deployments") && entry.Namespace == "" {
			t.Errorf("a narrow pass asked cluster-wide: %s", entry)
		}
	}
	s.ExpectPatched("team-b", "web")
}

// expectSentence checks that a run ended with one line of remesh's own on standard error.
func expectSentence(t *testing.T, got rig.Result, exit int, parts ...string) {
	t.Helper()
	var sentences []string
	for line := range strings.Lines(got.Stderr) {
		if strings.HasPrefix(line, "remesh: ") {
			sentences = append(sentences, line)
		}
	}
	if got.Exit != exit || len(sentences) != 1 {
		t.Fatalf("exit status %d with %q, want %d with one sentence", got.Exit, sentences, exit)
	}
	for _, part := range parts {
		if !strings.Contains(sentences[0], part) {
			t.Errorf("%q is missing from: %s", part, sentences[0])
		}
	}
}

func TestWithoutAClusterThereIsOneSentence(t *testing.T) {
	t.Parallel()
	kubeconfig := func(address string) []string {
		path := filepath.Join(t.TempDir(), "config")
		text := `{"apiVersion":"v1","kind":"Config","current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],
			"clusters":[{"name":"c","cluster":{"server":"http://` + address + `"}}]}`
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return []string{"KUBECONFIG=" + path}
	}
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	silent := listen()
	closed := listen()
	defer silent.Close()
	_ = closed.Close()
	hanging := rig.Start(t, kubeconfig(silent.Addr().String()), "", "run")

	expectSentence(t, rig.Start(t, nil, "", "run").Wait(), 1, "KUBECONFIG")
	expectSentence(t, rig.Start(t, nil, "", "plan", "--kubeconfig", "/no/such/file").Wait(), 1, "/no/such/file")
	expectSentence(t, rig.Start(t, kubeconfig(closed.Addr().String()), "", "plan").Wait(), 1, "cannot reach the cluster", "check")
	expectSentence(t, rig.Start(t, []string{"REMESH_CONCURRENCY=many"}, "", "run").Wait(), 2, "REMESH_CONCURRENCY", "whole number")
	expectSentence(t, rig.Start(t, []string{"REMESH_NAMESPACES= "}, "", "run").Wait(), 2, "REMESH_NAMESPACES", "unset it")
	expectSentence(t, hanging.Wait(), 1, "no answer")
}

func TestWithoutAMeshOrARightThereIsOneSentence(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	expectSentence(t, r.Remesh("run"), 1, "no mesh", "install one")
	if writes := r.Writes(); len(writes) > 0 {
		t.Errorf("a pass without a mesh wrote %v", writes)
	}
	expectSentence(t, r.Remesh("run", "--kubeconfig", r.KubeconfigFor("default", "nobody")), 1, "cannot list", "grant it")
}

func TestAMissingRightToPatchFailsThePass(t *testing.T) {
	s := newShop(t, "web")
	s.upgrade()
	s.revoke(authorizationv1.ResourceAttributes{Verb: "patch", Group: "apps", Resource: "deployments"})

	expectSentence(t, s.Remesh("run"), 1, `cannot patch resource "deployments"`, "grant it")
	s.Same("workloads with new pods", s.rolled())
}

func TestTheStateNamespaceIsCreatedOrAskedFor(t *testing.T) {
	s := newShop(t)
	expectSentence(t, s.Remesh("run", "--state-namespace", "ops"), 2, "kubectl create namespace ops")

	s.Expect(s.Run("--state-namespace", "ops", "--kubeconfig", s.Kubeconfig()), converged)
	_, err := s.Client.CoreV1().ConfigMaps("ops").Get(t.Context(), "remesh-state", metav1.GetOptions{})
	s.Must(err)
}
