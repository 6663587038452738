// Command dist builds a release: an archive for each platform, the Helm chart, and their checksums.
// It runs from the root of the repository, and needs only Go.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/internal/base/words"
)

const checksumFile = "checksums.txt"

func main() {
	out := flag.String("out", "dist", "directory to write to")
	platforms := flag.String("platforms", "", "os/arch pairs to build for")
	env := flag.String("env", "", "NAME=value pairs for go build, split by blanks")
	flag.Parse()
	r := &release{dir: *out, env: strings.Fields(*env)}
	if err := r.build(words.Split(*platforms)); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// release gathers the files that are published.
type release struct {
	dir string
	env []string
	// version has no leading v. It is the one that the binaries themselves report.
	version string
	// date is the commit's, so that one commit always gives the same bytes.
	date      time.Time
	checksums strings.Builder
}

func (r *release) build(platforms []string) error {
	if len(platforms) == 0 {
		return errors.New("no platform is named; write them like PLATFORMS='linux/amd64 darwin/arm64'")
	}
	work, err := os.MkdirTemp("", "remesh-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return err
	}
	for _, platform := range platforms {
		if err := r.addPlatform(platform, filepath.Join(work, "remesh")); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
	}
	if err := r.addChart(); err != nil {
		return fmt.Errorf("package the chart: %w", err)
	}
	return os.WriteFile(filepath.Join(r.dir, checksumFile), []byte(r.checksums.String()), 0o644)
}

func (r *release) addPlatform(platform, binary string) error {
	system, arch, paired := strings.Cut(platform, "/")
	if !paired {
		return errors.New("this is not a platform; write it like linux/amd64")
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/remesh")
	build.Env = slices.Concat(os.Environ(), r.env, []string{"GOOS=" + system, "GOARCH=" + arch})
	build.Stdout = os.Stdout
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	if err := r.identify(binary); err != nil {
		return err
	}
	program := "remesh"
	extension := ".tar.gz"
	pack := tarGz
	if system == "windows" {
		program = "remesh.exe"
		extension = ".zip"
		pack = zipped
	}
	entries := []entry{{name: program, mode: 0o755}, {name: "LICENSE", mode: 0o644}}
	for i, path := range []string{binary, "LICENSE"} {
		var err error
		entries[i].data, err = os.ReadFile(path)
		if err != nil {
			return err
		}
	}
	archive, err := pack(entries, r.date)
	if err != nil {
		return err
	}
	return r.publish(fmt.Sprintf("remesh_%s_%s_%s%s", r.version, system, arch, extension), archive)
}

// identify takes the version and the date from the first binary. Outside a git checkout it has neither.
func (r *release) identify(binary string) error {
	if r.version != "" {
		return nil
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return err
	}
	r.version = "0.0.0-devel"
	r.date = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	if version, known := strings.CutPrefix(info.Main.Version, "v"); known {
		// The chart's version names the image, and a tag cannot hold a plus.
		r.version = strings.ReplaceAll(version, "+", "-")
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			r.date, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return err
}

func (r *release) publish(name string, data []byte) error {
	fmt.Fprintf(&r.checksums, "%x  %s\n", sha256.Sum256(data), name)
	fmt.Println(filepath.Join(r.dir, name))
	return os.WriteFile(filepath.Join(r.dir, name), data, 0o644)
}
