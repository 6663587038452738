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
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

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
	cmd.Dir, cmd.Env, cmd.SysProcAttr = rig.Path(t, "."), append(os.Environ(), env...), &syscall.SysProcAttr{Setpgid: true}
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
	script := strings.Replace(blocks(t, "sh")[0], "make test", "make -n test", 1)
	shown := strings.Split(blocks(t, "text")[0], "\n\n")
	expectOutput(t, shell(t, script), append(shown,
		"Simulated:", "restarted   shop/Deployment/web", "The sink received dev.remesh.pass.finished", "5 restarted, 1 blocked",
		"unsafe: the issuer's root", "step 2 of 3 is done", "stopped and removed", "go test")...)
}

func TestTheOtherCommandsWorkInThePlaygroundAndCtrlCRemovesIt(t *testing.T) {
	playground := shell(t, "exec make playground")
	out, err := playground.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if playground.Stderr = os.Stderr; playground.Start() != nil {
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

	// Building and pushing an image needs a registry, so that line is left out.
	script := "docker() { :; }\n" + strings.Join(blocks(t, "sh")[1:], "") + "kubectl get cronjob -n remesh-system -o wide"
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

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(rig.Path(t, "docs/*.md"))
	readme, _ := os.ReadFile(rig.Path(t, "README.md"))
	for _, page := range pages {
		if !strings.Contains(string(readme), "docs/"+filepath.Base(page)) {
			t.Errorf("the README does not list %s", filepath.Base(page))
		}
	}
	for _, page := range append(pages, rig.Path(t, "README.md")) {
		text, _ := os.ReadFile(page)
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(string(text), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !hasHeading(target, link[2]) {
				t.Errorf("%s links to %s#%s", filepath.Base(page), link[1], link[2])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	text, _ := os.ReadFile(page)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(string(text), -1) {
		if strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
