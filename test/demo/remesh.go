package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// command runs remesh with none of the user's own REMESH_* settings, and so never against their cluster.
func (s *shop) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Env = []string{"KUBECONFIG=" + s.kubeconfig, "REMESH_PROBE=off", "TERM=" + os.Getenv("TERM"), "NO_COLOR=" + os.Getenv("NO_COLOR")}
	if proxiesListen {
		cmd.Env = append(cmd.Env, "REMESH_PROBE=direct")
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// proxiesListen says whether the system routes all of 127.0.0.0/8, on which the simulated proxies answer.
const proxiesListen = runtime.GOOS == "linux"

// show runs remesh with its output on the demo's own.
func (s *shop) show(ctx context.Context, args ...string) error {
	fmt.Printf("\n$ remesh %s\n", strings.Join(args, " "))
	cmd := s.command(ctx, args...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// pass runs one, shows its restarts, and returns its summary whatever the outcome.
func (s *shop) pass(ctx context.Context, args ...string) (summary contract.Summary, err error) {
	fmt.Printf("\n$ remesh %s\n", strings.Join(args, " "))
	var out strings.Builder
	cmd := s.command(ctx, append(args, "-o", "json")...)
	cmd.Stdout = &out
	log, err := cmd.StderrPipe()
	if err != nil {
		return summary, err
	}
	if err := cmd.Start(); err != nil {
		return summary, err
	}
	narrate(log, func(string) {})
	exit := cmd.Wait()
	if err := json.Unmarshal([]byte(out.String()), &summary); err != nil {
		return summary, errors.Join(exit, err)
	}
	return summary, ctx.Err()
}

// narrate prints the restarts in remesh's log as they happen, and tells listening the address of a server.
func narrate(log io.Reader, listening func(address string)) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var line struct{ Message, Address, Namespace, Kind, Name, Reasons string }
		switch err := json.Unmarshal(lines.Bytes(), &line); {
		case err != nil:
			fmt.Println("    " + lines.Text())
		case line.Address != "":
			listening(line.Address)
		case line.Message == "restarting", line.Message == "restarted", line.Message == "failed":
			fmt.Printf("    %s  %-10s  %s/%s in %s (%s)\n", time.Now().Format("15:04:05.0"), line.Message, strings.ToLower(line.Kind), line.Name, line.Namespace, line.Reasons)
		}
	}
}
