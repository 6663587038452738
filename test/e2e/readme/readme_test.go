//go:build linux

// Package readme runs the README's commands as a reader would.
package readme

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

// demoBlock is the one shell block that needs no cluster of the reader's.
const demoBlock = 1

func blocks(t *testing.T, language string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(rig.Path(t, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		found = append(found, block[1])
	}
	return found
}

// shell runs a script in the repository, in a process group of its own, as a terminal would.
func shell(t *testing.T, script string, env ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir = rig.Path(t, ".")
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	return cmd
}

func expectOutput(t *testing.T, cmd *exec.Cmd, parts ...string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, part := range parts {
		if !strings.Contains(string(out), part) {
			t.Errorf("%q is missing from:\n%s", part, out)
		}
	}
}

func TestTheFirstScreen(t *testing.T) {
	// make test is what runs this test, so that one is only printed.
	script := strings.ReplaceAll(blocks(t, "sh")[demoBlock], "make test", "make -n test")
	shown := strings.Split(blocks(t, "text")[0], "\n\n")
	expectOutput(t, shell(t, script), append(shown,
		"Simulated:", "restarted   deployment/web in shop", "The sink received dev.remesh.pass.finished", "5 restarted, 1 blocked",
		"unsafe: the issuer's root", "step 2 of 3 is done", "stopped and removed", "go test")...)
}

func TestTheOtherCommandsWorkInThePlaygroundAndCtrlCRemovesIt(t *testing.T) {
	playground := shell(t, "exec make playground")
	out, err := playground.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	playground.Stderr = os.Stderr
	if playground.Start() != nil {
		t.Fatal("make does not start")
	}
	var kubeconfig, kubectl string
	for lines := bufio.NewScanner(out); kubectl == "" && lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if path, ok := strings.CutPrefix(line, "export KUBECONFIG="); ok {
			kubeconfig = path
		} else if path, ok := strings.CutSuffix(line, " get pods -A"); ok {
			kubectl = path
		}
	}
	if kubeconfig == "" {
		t.Fatal("the playground printed no KUBECONFIG")
	}

	others := slices.Delete(blocks(t, "sh"), demoBlock, demoBlock+1)
	// Building and pushing an image needs a registry, so that line is left out.
	script := "docker() { :; }\n" + strings.Join(others, "") + "kubectl get cronjob -n remesh-system -o wide"
	expectOutput(t, shell(t, script, "KUBECONFIG="+kubeconfig, "PATH="+filepath.Dir(kubectl)+":"+os.Getenv("PATH")),
		"Will restart (5)", "Recreate", "3 restarted", "registry.example/remesh:0.1.0")

	if err := playground.Cancel(); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(out)
	_ = playground.Wait()
	if _, err := os.Stat(kubeconfig); err == nil || !strings.Contains(string(rest), "stopped and removed") {
		t.Errorf("after Ctrl-C the cluster's files remain, or it said: %s", rest)
	}
}
