package compat_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var requireBlock = regexp.MustCompile(`(?ms)^require \(.*?^\)\n`)

// outsideModFile adds remesh's requirements and checksums to the outside program's go.mod, as go mod tidy would.
// The build then needs no network, and no copy of either can fall behind.
func outsideModFile(t *testing.T) string {
	t.Helper()
	requirements := requireBlock.FindAllString(readFile(t, "../../go.mod"), -1)
	path := writeFile(t, "go.mod", readFile(t, "testdata/outside/go.mod")+strings.Join(requirements, ""))
	sums := readFile(t, "../../go.sum")
	must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "go.sum"), []byte(sums), 0o600))
	return path
}

func TestAnOutsideProgramStillBuildsAndRuns(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "outside")
	build := goBuild("-mod=mod", "-modfile", outsideModFile(t), "-o", program, ".")
	build.Dir = "testdata/outside"
	build.Env = append(build.Environ(), "GOWORK=off", "GOPROXY=off")
	out, err := build.CombinedOutput()
	if err != nil {
		t.Fatalf("the program no longer builds: %v\n%s", err, out)
	}

	out, err = command(t, program, nil).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "every name works") {
		t.Fatalf("the program no longer works: %v\n%s", err, out)
	}
}
