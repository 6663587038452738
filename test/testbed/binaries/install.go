package binaries

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
)

const (
	kubernetesMinor   = "1.34"
	kubernetesVersion = "v" + kubernetesMinor + ".3"
	etcdVersion       = "v3.5.21"
)

// Install returns the programs, installing them into the cache first if any is missing. It
// describes its progress on log.
func Install(ctx context.Context, log io.Writer) (Paths, error) {
	return install(ctx, log, releases{
		kubernetesURL: "https://dl.k8s.io/release",
		etcdURL:       "https://github.com/etcd-io/etcd/releases/download",
		os:            runtime.GOOS,
		arch:          runtime.GOARCH,
	})
}

func install(ctx context.Context, log io.Writer, official releases) (Paths, error) {
	if paths, err := Find(); err == nil {
		return paths, nil
	}
	cache, err := CacheDir()
	if err != nil {
		return Paths{}, err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return Paths{}, fmt.Errorf("create the cache: %w", err)
	}
	if conda := findConda(); conda != "" {
		err = installWithConda(ctx, log, conda, condaPrefix(cache))
	} else {
		err = official.download(ctx, log, releaseDir(cache))
	}
	if err != nil {
		return Paths{}, err
	}
	return Find()
}

func findConda() string {
	for _, name := range []string{"micromamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func installWithConda(ctx context.Context, log io.Writer, conda, prefix string) error {
	fmt.Fprintf(log, "Installing Kubernetes %s and etcd from conda-forge into %s\n", kubernetesMinor, prefix)
	// An interrupted installation leaves a prefix that conda refuses to reuse.
	if err := os.RemoveAll(prefix); err != nil {
		return fmt.Errorf("clear an unfinished installation: %w", err)
	}
	cmd := exec.CommandContext(ctx, conda, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "-c", "conda-forge",
		"kubernetes-server="+kubernetesMinor, "kubernetes-client="+kubernetesMinor, "etcd")
	cmd.Stdout = log
	cmd.Stderr = log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("install with %s (without it on PATH, the official releases are downloaded instead): %w", conda, err)
	}
	return nil
}
