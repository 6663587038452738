package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/binaries"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

const module = "github.com/remesh-dev/remesh/"

// otherRemesh is the name in the lab of the binary that -against names.
const otherRemesh = "remesh-other"

// lab holds the programs that are compared.
type lab struct {
	options
	dir string
	out io.Writer
}

func (l *lab) build(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-o", l.dir, module+"cmd/remesh", module+"bench/floor", module+"bench/meter")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, out)
	}
	if l.against != "" {
		other, err := os.ReadFile(l.against)
		if err != nil {
			return fmt.Errorf("-against: %w", err)
		}
		if err := os.WriteFile(filepath.Join(l.dir, otherRemesh), other, 0o755); err != nil {
			return err
		}
	}
	programs, err := binaries.Find()
	if err != nil {
		return err
	}
	// kubectl's user agent is its own name, and the audit log counts those that begin with "remesh".
	return os.Symlink(programs.Kubectl, filepath.Join(l.dir, "remesh-kubectl"))
}

// site is a cluster with Linkerd. Every contender acts in it as the same administrator.
type site struct {
	*lab
	*testbed.Cluster
	mesh *linkerd.Mesh
}

func (l *lab) open(ctx context.Context) (*site, error) {
	cluster, err := testbed.Start(ctx, testbed.Options{Nodes: 10})
	if err != nil {
		return nil, err
	}
	mesh, err := cluster.InstallLinkerd(ctx, linkerd.Options{})
	if err != nil {
		cluster.Stop()
		return nil, err
	}
	return &site{lab: l, Cluster: cluster, mesh: mesh}, nil
}

// command runs one of the lab's programs, and ends with its children when the context does.
func (s *site) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.dir, program), args...)
	config := s.Config()
	cmd.Env = []string{
		"PATH=" + s.dir + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + s.dir, "KUBECONFIG=" + s.Kubeconfig(), "REMESH_PROBE=off",
		"FLOOR_SERVER=" + config.Host, "FLOOR_TOKEN=" + config.BearerToken, "FLOOR_CA=" + string(config.CAData),
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// measure runs a command line under the meter, and returns its figures with its output.
func (s *site) measure(ctx context.Context, args []string) (m sample, output []byte, err error) {
	figures, err := os.Create(filepath.Join(s.dir, "figures"))
	if err != nil {
		return m, nil, err
	}
	defer figures.Close()
	var stderr bytes.Buffer
	cmd := s.command(ctx, "meter", args...)
	cmd.Stderr = &stderr
	cmd.ExtraFiles = []*os.File{figures}
	s.ResetAudit()
	output, err = cmd.Output()
	if err != nil {
		return m, nil, fmt.Errorf("%w\n%s", err, stderr.Bytes()[max(0, stderr.Len()-2000):])
	}
	if _, err := fmt.Fscan(io.NewSectionReader(figures, 0, 100), &m.wall, &m.cpu, &m.peak); err != nil {
		return m, nil, fmt.Errorf("read the meter: %w", err)
	}
	m.requests, err = s.Audit(ctx)
	return m, output, err
}

func shell(script string) []string { return []string{"bash", "-eo", "pipefail", "-c", script} }

// summarises checks that remesh did the work that it was timed for.
func summarises(check func(contract.Counts) bool) func([]byte) error {
	return func(output []byte) error {
		var summary contract.Summary
		if err := json.Unmarshal(output, &summary); err != nil {
			return err
		}
		if !check(summary.Counts) {
			return fmt.Errorf("remesh did other work than expected: %s, %+v", summary.Message, summary.Counts)
		}
		return nil
	}
}

// goBenchmarks runs those that need no cluster.
func goBenchmarks(ctx context.Context, l *lab) error {
	cmd := exec.CommandContext(ctx, "go", "test", "-p=1", "-run=^$", "-bench=.", fmt.Sprint("-count=", l.repeats),
		module+"bench/seed", module+"internal/io/probe", module+"internal/decision/fleet")
	cmd.Stdout = l.out
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
