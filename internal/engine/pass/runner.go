package pass

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

const offlineWarning = "saved files cannot show new pods or the proxies' certificates: a real pass may find expired certificates, or hold more workloads back"

var errInterrupted = errors.New("the pass was interrupted; run another to go on")

// Runner runs passes with one configuration. It keeps nothing between them but its connection.
type Runner struct {
	settings settings.Settings
	log      zerolog.Logger
	connect  func(context.Context) (Cluster, error)
}

// New returns a Runner for the cluster that the settings name, and makes no call to it.
func New(s settings.Settings, log zerolog.Logger) *Runner {
	return &Runner{settings: s, log: log, connect: (&connection{settings: s}).cluster}
}

// On returns a Runner for the given cluster.
func On(c Cluster, s settings.Settings, log zerolog.Logger) *Runner {
	return &Runner{settings: s, log: log, connect: func(context.Context) (Cluster, error) { return c, nil }}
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
	err := p.run(ctx, r.connect)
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
	if err := p.run(ctx, r.connect); err != nil {
		return Preview{}, classify(err)
	}
	return Preview{Summary: p.summary(), Survey: p.last.survey, Surveyor: p.surveyor}, nil
}

func classify(err error) *contract.PassError {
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
