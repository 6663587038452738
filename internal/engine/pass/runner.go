package pass

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/survey"
	"github.com/remesh-dev/remesh/k8s"
)

const offlineWarning = "this rests on saved files, with no dry run and no probe: a real pass may find expired certificates, or hold more back"

var errInterrupted = errors.New("the pass was interrupted; run another to go on")

// Runner runs passes with one configuration. It keeps nothing between them but its connection.
type Runner struct {
	settings settings.Settings
	log      zerolog.Logger
	// given is nil where the cluster is the one that the settings name.
	given *Cluster

	mu     sync.Mutex
	client *k8s.Client
}

// New returns a Runner for the cluster that the settings name, and makes no call to it.
func New(s settings.Settings, log zerolog.Logger) *Runner { return &Runner{settings: s, log: log} }

// On returns a Runner for the given cluster, which it cannot pause or resume.
func On(c Cluster, s settings.Settings, log zerolog.Logger) *Runner {
	return &Runner{settings: s, log: log, given: &c}
}

// Offline returns a Runner that reads a saved cluster, and only ever plans.
func Offline(saved survey.Source, s settings.Settings, log zerolog.Logger) *Runner {
	s.Preflight = settings.PreflightOff
	s.Probe = settings.ProbeOff
	s.Warnings = slices.Concat(s.Warnings, []string{offlineWarning})
	return On(Cluster{Source: saved, Prober: proberFor(nil, s.Probe)}, s, log)
}

// Run runs one pass, and always returns its summary. The error is nil or a *contract.PassError. Cancelling the context
// stops new restarts, and leaves those under way to the next pass.
func (r *Runner) Run(ctx context.Context, request contract.Request) (contract.Summary, error) {
	p := newPass(r.settings, r.log, request)
	if limit := r.settings.PassTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, p.request.Arrived.Add(limit), contract.ErrOutOfTime)
		defer cancel()
	}
	err := p.run(ctx, r.cluster)
	// The caller's own cause, such as a signal's name, says nothing of what to do next.
	if err != nil && ctx.Err() != nil && !errors.Is(context.Cause(ctx), contract.ErrOutOfTime) {
		err = errInterrupted
	}
	return p.conclude(err)
}

// Preview is a dry run's summary with the survey behind it.
type Preview struct {
	Summary  contract.Summary
	Survey   *survey.Survey
	Surveyor *survey.Surveyor
}

// Preview plans for one namespace, whatever the configured scope. connected is that of a contract.Request.
func (r *Runner) Preview(ctx context.Context, namespace string, connected func()) (Preview, error) {
	s := r.settings
	s.Scope = scope.Scope{Namespaces: []string{namespace}}
	p := newPass(s, r.log, contract.Request{DryRun: true, Connected: connected})
	if err := p.run(ctx, r.cluster); err != nil {
		return Preview{}, classify(err)
	}
	return Preview{Summary: p.summary(), Survey: p.last.survey, Surveyor: p.surveyor}, nil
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

func (r *Runner) cluster(ctx context.Context) (Cluster, error) {
	if r.given != nil {
		return *r.given, nil
	}
	client, err := r.connect(ctx)
	if err != nil {
		return Cluster{}, err
	}
	return kubernetes(client, r.settings), nil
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
