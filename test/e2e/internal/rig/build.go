package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/remesh-dev/remesh/test/testbed"
)

var workDir = sync.OnceValues(func() (string, error) { return os.MkdirTemp("", "remesh-e2e-") })

// Main runs a package's tests with a pool of clusters, and exits. Call it from TestMain.
func Main(m *testing.M, cleanups ...func()) {
	testbed.Main(m, append(cleanups, func() {
		if dir, err := workDir(); err == nil {
			_ = os.RemoveAll(dir)
		}
	})...)
}

var root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// Path returns the path of a file of the repository.
func Path(t testing.TB, rel string) string {
	t.Helper()
	dir, err := root()
	if err != nil {
		t.Fatalf("find the repository: %v", err)
	}
	return filepath.Join(dir, filepath.FromSlash(rel))
}

var binary = sync.OnceValues(func() (string, error) {
	// make test builds it once for all packages.
	built := os.Getenv("E2E_BINARY")
	if built != "" {
		return built, nil
	}
	dir, err := workDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "remesh")
	args := []string{"build", "-ldflags=-s -w", "-o", path}
	// Tests under the race detector run a binary under it too.
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "github.com/remesh-dev/remesh/cmd/remesh")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// Binary builds remesh, once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatalf("build remesh: %v", err)
	}
	return path
}
