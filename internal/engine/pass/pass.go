// Package pass runs one pass: it takes the lock, surveys the cluster, restarts what is stale, and sums up.
package pass

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/schedule"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/restart"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

const (
	// maxRounds bounds how often one pass plans anew, after its own restarts or a change in the mesh.
	maxRounds = 8
	// lastWrites is how long the last writes may take once the pass has been told to end.
	lastWrites = 5 * time.Second
)

// Pass is the state of one pass, for one goroutine's use.
type Pass struct {
	id       string
	started  time.Time
	request  contract.Request
	settings settings.Settings
	log      zerolog.Logger

	cluster  Cluster
	surveyor *survey.Surveyor
	// lease and state are nil until the lock is taken.
	lease *Lease
	state *stateWriter

	// last is the latest round, from which the summary is made.
	last *round
	// results holds how the latest restart of each workload in scope ended, in any round.
	results  map[fleet.Ref]restart.Result
	warnings []string
	// unserved says which awaited version or anchor never came.
	unserved string
	// denied is a right that was missing for a restart.
	denied error
}

// round is one survey, with what the pass made of it.
type round struct {
	survey *survey.Survey
	holds  schedule.Holds
	// ended holds the workloads whose restart ended in this round.
	ended map[fleet.Ref]bool
	// forecast is set by a dry run.
	forecast *contract.Forecast
	// gaps and warnings add to the survey's.
	gaps, warnings []string
}

func newPass(s settings.Settings, log zerolog.Logger, request contract.Request) *Pass {
	p := &Pass{id: uuid.NewString(), started: time.Now(), request: request, settings: s, results: map[fleet.Ref]restart.Result{}}
	p.request.Arrived = cmp.Or(request.Arrived, p.started)
	p.settings.Scope.Within = request.Namespaces
	p.settings.Scope.Mesh = request.Mesh
	p.log = log.With().Str("passId", p.id).Logger()
	return p
}

func (p *Pass) run(ctx context.Context, connect func(context.Context) (Cluster, error)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cluster, err := connect(ctx)
	if err != nil {
		return err
	}
	p.use(cluster)
	if err := p.awaitMesh(ctx); err != nil {
		return err
	}
	if p.request.DryRun || p.unserved != "" {
		return p.forecast(ctx)
	}
	if agreed, err := p.confirm(ctx); !agreed {
		return err
	}
	p.lease, err = cluster.Lock(ctx, p.surveyor.Self.Name+"_"+p.id, time.Now().Add(p.settings.ReadyTimeout))
	if err != nil {
		return err
	}
	p.state = &stateWriter{writer: p.lease.Writer}
	defer p.release(ctx)
	go cancelWhenLost(ctx, p.lease, cancel)
	return p.converge(ctx)
}

func (p *Pass) use(cluster Cluster) {
	p.cluster = cluster
	p.request.DryRun = p.request.DryRun || cluster.Lock == nil
	p.surveyor = &survey.Surveyor{
		Settings: p.settings, Source: cluster.Source, Live: cluster.Live, Prober: cluster.Prober,
		Meshes: survey.NewMeshes(cluster.Source, p.settings.IssuerSecret),
		Self:   ownPod(), Started: p.started, RotationAnnounced: p.request.Trigger.Type == settings.TrustAnchorRotated,
		Handled: func(ref fleet.Ref) bool {
			_, handled := p.results[ref]
			return handled
		},
	}
	if p.request.Connected != nil {
		p.request.Connected()
	}
}

func cancelWhenLost(ctx context.Context, lease *Lease, cancel context.CancelCauseFunc) {
	select {
	case <-lease.Lost:
		cancel(lease.Writer.Err())
	case <-ctx.Done():
	}
}

// release stores the last results and frees the Lease, also when the pass was told to end.
func (p *Pass) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrites)
	defer cancel()
	if err := cmp.Or(p.state.Flush(ctx), p.lease.Writer.Release(ctx)); err != nil && !errors.Is(err, contract.ErrLockLost) {
		p.warn("the pass could not store its last results or free the lock, and the next pass will take over: " + err.Error())
	}
}

func (p *Pass) newRound(ctx context.Context) (*round, error) {
	r := &round{holds: schedule.Holds{}, ended: map[fleet.Ref]bool{}}
	state, err := p.readState(ctx, r)
	if err != nil {
		return nil, err
	}
	r.survey, err = p.surveyor.Take(ctx, state)
	return r, err
}

// warn adds each warning to the summary, once.
func (p *Pass) warn(warnings ...string) {
	for _, text := range warnings {
		if text != "" && !slices.Contains(p.warnings, text) {
			p.warnings = append(p.warnings, text)
		}
	}
}
