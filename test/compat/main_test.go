// Package compat_test holds what the first release (commit 7ff409a) promised: its Go API, its command line and
// what it stored in clusters. Additions pass. When a test here fails, change the product and not the test.
package compat_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// hangLimit turns a process that never ends into a failure.
const hangLimit = time.Minute

var workDir string

func TestMain(m *testing.M) {
	var err error
	workDir, err = os.MkdirTemp("", "remesh-compat-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(workDir)
	m.Run()
}

// goBuild builds as the tests were built, so that it finds every package compiled already.
func goBuild(args ...string) *exec.Cmd {
	flags := []string{"build", "-ldflags=-s -w"}
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	return exec.Command("go", append(flags, args...)...)
}

var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(workDir, "remesh")
	out, err := goBuild("-o", path, "github.com/remesh-dev/remesh/cmd/remesh").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build remesh: %w\n%s", err, out)
	}
	return path, nil
})

// command prepares a program with no environment but env and a cluster that forbids everything.
func command(t *testing.T, program string, env []string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	base := []string{
		"HOME=" + t.TempDir(),
		"KUBECONFIG=" + forbiddingCluster(t),
		"REMESH_TERMINATION_LOG=" + filepath.Join(workDir, "absent"),
		"GORACE=atexit_sleep_ms=0",
	}
	cmd.Env = slices.Concat(base, env)
	return cmd
}

func remeshCommand(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := binary()
	must(t, err)
	return command(t, path, env, args...)
}

type result struct {
	status         int
	stdout, stderr string
}

func remesh(t *testing.T, env []string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := remeshCommand(t, env, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{status: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func (r result) expect(t *testing.T, status int, parts ...string) {
	t.Helper()
	output := r.stdout + r.stderr
	if r.status != status {
		t.Fatalf("exit status %d, want %d:\n%s", r.status, status, output)
	}
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}

// forbiddingCluster returns the kubeconfig of an API server that answers discovery and forbids the rest.
func forbiddingCluster(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/apis" {
			_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"APIGroupList","groups":[]}`)
			return
		}
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","code":403,"message":"forbidden"}`)
	}))
	t.Cleanup(server.Close)
	return writeFile(t, "kubeconfig", `
current-context: test
clusters: [{name: test, cluster: {server: "`+server.URL+`"}}]
contexts: [{name: test, context: {cluster: test, namespace: shop}}, {name: other, context: {cluster: test}}]
`)
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
