package cli_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

const module = "github.com/remesh-dev/remesh"

// cachedFlags builds as the tests were built. With any other flag, all of client-go would be compiled again.
func cachedFlags() string {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return "GOFLAGS=-race"
	}
	return "GOFLAGS=-race=false"
}

func command(r *rig.Rig, dir string, env []string, program string, args ...string) string {
	r.T.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(r.T.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = env
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.T.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// runsAPass uses the binary far from the checkout, with nothing but a kubeconfig, and returns its version.
func runsAPass(r *rig.Rig, binary, namespace string) string {
	r.T.Helper()
	r.ResetAudit()
	dir := r.T.TempDir()
	r.Contains(command(r, dir, r.Env, binary, "run", "-n", namespace), "Restarted (1)", "Outcome: converged")
	r.ExpectPatched("web")
	return command(r, dir, r.Env, binary, "version")
}

func unpack(r *rig.Rig, archive string) string {
	r.T.Helper()
	dir := r.T.TempDir()
	command(r, dir, nil, "tar", "-xzf", archive)
	return dir
}

func testDist(r *rig.Rig) {
	dist := r.T.TempDir()
	// Under the race detector, compressing the binary would take twenty seconds.
	env := append(os.Environ(), cachedFlags()+" -gcflags=compress/flate=-race=false")
	command(r, rig.Path(r.T, "."), env, "make", "dist", "DIST="+dist, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "DIST_ENV="+cachedFlags())
	sums, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	r.Must(err)
	checked := func(pattern string) (name, unpacked string) {
		paths, _ := filepath.Glob(filepath.Join(dist, pattern))
		if len(paths) != 1 {
			r.T.Fatalf("%s matches %v", pattern, paths)
		}
		data, err := os.ReadFile(paths[0])
		r.Must(err)
		r.Contains(string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(paths[0])))
		return filepath.Base(paths[0]), unpack(r, paths[0])
	}
	name, dir := checked(fmt.Sprintf("remesh_*_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH))
	version := strings.Split(name, "_")[1]
	reported := runsAPass(r, filepath.Join(dir, "remesh"), "released")
	r.Contains(strings.ReplaceAll(reported, "+", "-"), strings.TrimPrefix(version, "0.0.0-"))

	_, dir = checked("remesh-" + version + ".tgz")
	chart, err := os.ReadFile(filepath.Join(dir, "remesh", "Chart.yaml"))
	r.Must(err)
	r.Contains(string(chart), "\nversion: \""+version+"\"", "\nappVersion: \""+version+"\"")
	if _, err := exec.LookPath("helm"); err == nil {
		r.Contains(command(r, dist, nil, "helm", "template", "remesh", "remesh-"+version+".tgz", "--kube-version", "1.33.0"), "remesh:"+version)
	}
}

// testInstall commits the working tree to a repository of its own, and has git answer for the module's URL with that.
func testInstall(r *rig.Rig) {
	if _, err := exec.LookPath("git"); err != nil {
		r.T.Skip("go install from a git URL needs git")
	}
	repo := r.T.TempDir()
	bin := r.T.TempDir()
	env := append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repo+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		// A fixed date lets an unchanged tree find its packages compiled.
		"GIT_AUTHOR_DATE=2000-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2000-01-01T00:00:00Z",
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOSUMDB=off", "GOWORK=off", "GOBIN="+bin, cachedFlags())
	git := func(args ...string) string {
		own := []string{"--git-dir", repo, "--work-tree", rig.Path(r.T, "."), "-c", "user.name=test", "-c", "user.email=test@example.test"}
		return command(r, rig.Path(r.T, "."), env, "git", append(own, args...)...)
	}
	command(r, repo, env, "git", "init", "--bare", "--initial-branch", "main")
	git("add", "--all")
	git("commit", "--message", "The working tree")
	commit := git("rev-parse", "HEAD")
	version := "v0.0.0-20000101000000-" + commit[:12]
	cache := command(r, bin, env, "go", "env", "GOMODCACHE")
	r.T.Cleanup(func() { forget(r, cache, version) })

	command(r, bin, env, "go", "install", "-ldflags=-s -w", module+"/cmd/remesh@"+commit)
	r.Contains(runsAPass(r, filepath.Join(bin, "remesh"), "installed"), "remesh "+version+",")
}

// forget takes the made-up version out of the module cache, whose directories are read-only.
func forget(r *rig.Rig, cache, version string) {
	source := filepath.Join(cache, module+"@"+version)
	downloads, _ := filepath.Glob(filepath.Join(cache, "cache", "download", module, "@v", version+".*"))
	_ = filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o700)
	})
	for _, path := range append(downloads, source) {
		r.Must(os.RemoveAll(path))
	}
}
