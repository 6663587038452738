// Package binaries finds, and if asked installs, the programs of a Kubernetes control plane.
package binaries

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Paths locates each program.
type Paths struct {
	Etcd, APIServer, ControllerManager, Scheduler, Kubectl string
}

// CacheDir is where installed programs are kept: $TESTBED_CACHE, or a folder in the user's cache.
func CacheDir() (string, error) {
	if dir := os.Getenv("TESTBED_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache directory (set TESTBED_CACHE to choose one): %w", err)
	}
	return filepath.Join(dir, "remesh-testbed"), nil
}

// Find looks in the cache, then on PATH. It installs nothing.
func Find() (Paths, error) {
	// PATH may be enough, so having no cache directory is not yet an error.
	cache, _ := CacheDir()
	var missing []string
	find := func(name string) string {
		path := lookUp(cache, name)
		if path == "" {
			missing = append(missing, name)
		}
		return path
	}
	paths := Paths{
		Etcd:              find("etcd"),
		APIServer:         find("kube-apiserver"),
		ControllerManager: find("kube-controller-manager"),
		Scheduler:         find("kube-scheduler"),
		Kubectl:           find("kubectl"),
	}
	if len(missing) > 0 {
		return Paths{}, fmt.Errorf("the test bed cannot find %s on PATH or in its cache: run `make test`, which installs them",
			strings.Join(missing, ", "))
	}
	return paths, nil
}

func lookUp(cache, name string) string {
	candidates := []string{name}
	if cache != "" {
		candidates = []string{filepath.Join(releaseDir(cache), name), filepath.Join(condaPrefix(cache), "bin", name), name}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

func releaseDir(cache string) string  { return filepath.Join(cache, "bin") }
func condaPrefix(cache string) string { return filepath.Join(cache, "conda") }
