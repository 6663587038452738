package rig

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// limit turns a hang into a failure with the process's output.
const limit = 3 * time.Minute

// Process is a run of remesh that has started. It is killed when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	exited         chan struct{}
}

// Result is a run that has ended. Summary is filled if standard output was one.
type Result struct {
	contract.Summary
	Exit           int
	Stdout, Stderr string
}

// Start runs remesh with only the given environment. stdin may be empty.
func Start(t testing.TB, env []string, stdin string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(Binary(t), args...), exited: make(chan struct{})}
	p.cmd.Env = append([]string{"HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}, env...)
	p.cmd.Stdin = strings.NewReader(stdin)
	p.cmd.Stdout = &p.stdout
	p.cmd.Stderr = &p.stderr
	if err := p.cmd.Start(); err != nil {
		t.Fatalf("start remesh: %v", err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
		if text := p.Stderr(); strings.Contains(text, "DATA RACE") || strings.Contains(text, "\ngoroutine ") {
			t.Errorf("remesh raced or panicked")
		}
		if t.Failed() {
			t.Logf("remesh %s\n%s\n%s", strings.Join(args, " "), tail(p.Stderr()), tail(p.stdout.String()))
		}
	})
	return p
}

func tail(text string) string { return text[max(0, len(text)-6000):] }

// Start runs remesh in the rig's cluster, and does not wait for it.
func (r *Rig) Start(args ...string) *Process {
	r.T.Helper()
	return Start(r.T, r.Env, "", args...)
}

// Remesh runs remesh in the rig's cluster to its end.
func (r *Rig) Remesh(args ...string) Result {
	r.T.Helper()
	return r.Start(args...).Wait()
}

// StartRun begins a pass that prints its summary as JSON.
func (r *Rig) StartRun(flags ...string) *Process {
	r.T.Helper()
	return r.Start(append([]string{"run", "-o", "json"}, flags...)...)
}

// Run runs a timer's pass.
func (r *Rig) Run(flags ...string) Result {
	r.T.Helper()
	return r.StartRun(flags...).Wait()
}

// StartEvent begins a pass for a CloudEvent in JSON.
func (r *Rig) StartEvent(event string, flags ...string) *Process {
	r.T.Helper()
	return Start(r.T, r.Env, event, append([]string{"run", "-o", "json", "--event", "-"}, flags...)...)
}

// RunOutOfProgress begins restarts and, once they are stuck where the test wants them, leaves them to a pass
// that allows them no more time. One pass with a short ROLLOUT_TIMEOUT could give up before they got there.
// stuck is given the first pass's debug log.
func (r *Rig) RunOutOfProgress(stuck func(log string) bool, flags ...string) Result {
	r.T.Helper()
	first := r.StartRun(append([]string{"--log-level", "debug"}, flags...)...)
	r.Eventually("the restarts to get stuck", func() bool { return stuck(first.Stderr()) })
	first.Signal(syscall.SIGTERM)
	first.Wait()
	return r.Run(append([]string{"--rollout-timeout", "1ms"}, flags...)...)
}

// Plan runs remesh plan.
func (r *Rig) Plan(flags ...string) Result {
	r.T.Helper()
	return r.Remesh(append([]string{"plan", "-o", "json"}, flags...)...)
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("signal remesh: %v", err)
	}
}

// Stop is Signal for a process that may have ended already.
func (p *Process) Stop(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Stderr returns what the process has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Wait returns once the process has ended.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(limit):
		p.t.Fatalf("remesh still runs after %s", limit)
	}
	result := Result{Exit: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.Stderr()}
	if strings.HasPrefix(result.Stdout, "{") {
		if err := json.Unmarshal([]byte(result.Stdout), &result.Summary); err != nil {
			p.t.Fatalf("standard output is not one summary: %v", err)
		}
	}
	return result
}

// buffer is read by the test while the process writes to it.
type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(data)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}
