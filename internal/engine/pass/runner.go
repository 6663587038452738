// Package pass runs one pass: read, diagnose, plan, restart, report.
package pass

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/k8s"
)

// Runner runs passes with one configuration. It keeps nothing between them but its connection.
type Runner struct {
	settings settings.Settings
	log      zerolog.Logger
	// saved is set for plans that need no cluster.
	saved Source

	mu     sync.Mutex
	client *k8s.Client
}

// New returns a Runner, and makes no call to the cluster.
func New(s settings.Settings, log zerolog.Logger) *Runner { return &Runner{settings: s, log: log} }

// Run runs one pass, and always returns its summary. The error is nil or an *contract.PassError. Cancelling the context
// stops new restarts, and leaves those under way to the next pass.
func (r *Runner) Run(ctx context.Context, request contract.Request) (contract.Summary, error) {
	p := newPass(r, request)
	if limit := r.settings.PassTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, p.request.Arrived.Add(limit), errOutOfTime)
		defer cancel()
	}
	err := p.run(ctx)
	// The caller's own cause, such as a signal's name, says nothing of what to do next.
	if err != nil && ctx.Err() != nil && !errors.Is(context.Cause(ctx), errOutOfTime) {
		err = errInterrupted
	}
	return p.conclude(err)
}

// Pause sets the stop switch.
func (r *Runner) Pause(ctx context.Context) error {
	return r.change(ctx, func(s *ledger.State, now time.Time) {
		if s.Paused == "" {
			s.Paused = now.UTC().Format(time.RFC3339)
		}
	})
}

// Resume lifts the stop switch and clears all failures. With dropForce it forgets the forcing events too.
func (r *Runner) Resume(ctx context.Context, dropForce bool) (cleared int, err error) {
	err = r.change(ctx, func(s *ledger.State, _ time.Time) {
		cleared = s.Resume()
		if dropForce {
			s.DropForces()
		}
	})
	return cleared, err
}

func (r *Runner) change(ctx context.Context, change func(*ledger.State, time.Time)) error {
	client, err := r.connect(ctx)
	if err == nil {
		err = client.Switch(ctx, r.settings.StateNamespace, func(s *ledger.State) { change(s, client.Now()) })
	}
	if err != nil {
		return classify(err)
	}
	return nil
}

func (r *Runner) connect(ctx context.Context) (_ *k8s.Client, err error) {
	r.mu.Lock()
	if r.client == nil {
		r.client, err = k8s.Connect(r.settings.Kubeconfig, r.settings.Context)
	}
	client := r.client
	r.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return client, client.Greet(ctx)
}

func classify(err error) *contract.PassError {
	if known, ok := errors.AsType[*contract.PassError](err); ok {
		return known
	}
	kind := contract.Unusable
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, errInterrupted):
		kind = contract.Interrupted
	case errors.Is(err, contract.ErrLocked), errors.Is(err, contract.ErrLockLost):
		kind = contract.Locked
	case errors.Is(err, contract.ErrUnreachable):
		kind = contract.Unreachable
	case errors.Is(err, contract.ErrNoNamespace):
		kind = contract.Misconfigured
	}
	return &contract.PassError{Fault: kind, Err: err}
}

// ownPod names the pod that this process runs in. Outside a cluster it names none that exists.
func ownPod() fleet.ObjectName {
	name, _ := os.Hostname()
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return fleet.ObjectName{Namespace: strings.TrimSpace(string(namespace)), Name: name}
}
