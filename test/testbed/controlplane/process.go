package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// process is one running program, logging to a file.
type process struct {
	name, log string
	cmd       *exec.Cmd
	exited    chan struct{}
}

func (c *ControlPlane) startProcess(program string, args []string) (*process, error) {
	p := &process{name: filepath.Base(program), cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.log = c.path(p.name + ".log")
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Stdout = log
	p.cmd.Stderr = log
	p.cmd.SysProcAttr = processAttributes()
	// Memory is cheaper than CPU for a control plane this small. The older etcd releases want to be
	// told that a platform other than amd64 is intended.
	p.cmd.Env = slices.Concat(os.Environ(), []string{"GOGC=200", "ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}, c.options.Env)
	started := make(chan error)
	go func() {
		// The parent-death signal fires when the starting thread ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	return p, nil
}

// await polls ready, and gives up early with the end of the log if the program exits.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.exited:
			cancel(fmt.Errorf("it ended with %s", p.cmd.ProcessState))
		case <-ctx.Done():
		}
	}()
	if err := kube.Until(ctx, p.name, ready); err != nil {
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%w; its log ends:\n%s", err, log[max(0, len(log)-1500):])
	}
	return nil
}

// kill does not ask nicely: nothing that the program holds is worth saving.
func (p *process) kill() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Kill()
	<-p.exited
}
