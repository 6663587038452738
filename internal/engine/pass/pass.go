package pass

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/io/probe"
	"github.com/remesh-dev/remesh/k8s"
)

const (
	// maxRounds bounds how often one pass plans anew, after its own restarts or a change in the mesh.
	maxRounds = 8
	// windUp is how long the last writes may take once the pass has been told to end.
	windUp = 5 * time.Second
)

var (
	errOutOfTime   = errors.New("PASS_TIMEOUT ran out")
	errInterrupted = errors.New("the pass was interrupted; run another to go on")
)

// pass is the working state of one pass.
type pass struct {
	runner   *Runner
	request  contract.Request
	settings settings.Settings
	id       string
	started  time.Time
	log      zerolog.Logger

	client Source
	// live is the same cluster, for all that is more than reading. It is nil in a plan from saved files.
	live   *k8s.Client
	meshes *meshView
	prober *probe.Prober
	lock   *k8s.Lock
	book   *book

	// last is the latest survey, from which the summary is made.
	last *survey
	// unserved says which awaited version or anchor never came.
	unserved string
	trials   map[fleet.Ref]trial

	conclusions map[fleet.Ref]conclusion

	// mu guards what flights share.
	mu          sync.Mutex
	budgetsUsed map[fleet.ObjectName]time.Time
	patience    map[fleet.Mesh]time.Time
	warnings    []string
	// denied is a right that was missing for a restart.
	denied error
}

func newPass(r *Runner, request contract.Request) *pass {
	p := &pass{
		runner: r, request: request, settings: r.settings, id: uuid.NewString(), started: time.Now(),
		trials: map[fleet.Ref]trial{}, conclusions: map[fleet.Ref]conclusion{}, patience: map[fleet.Mesh]time.Time{},
		budgetsUsed: map[fleet.ObjectName]time.Time{},
	}
	if request.Arrived.IsZero() {
		p.request.Arrived = p.started
	}
	p.settings.Scope.Within = request.Namespaces
	p.settings.Scope.Mesh = request.Mesh
	p.log = r.log.With().Str("passId", p.id).Logger()
	return p
}

func (p *pass) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := p.connect(ctx); err != nil {
		return err
	}
	if p.request.Connected != nil {
		p.request.Connected()
	}
	if err := p.awaitMesh(ctx); err != nil {
		return err
	}
	if p.request.DryRun || p.unserved != "" {
		return p.forecast(ctx)
	}
	if agreed, err := p.confirm(ctx); !agreed {
		return err
	}
	p.lock, err = p.live.Lock(ctx, p.settings.StateNamespace, ownPod().Name+"_"+p.id, time.Now().Add(p.settings.ReadyTimeout))
	if err != nil {
		return err
	}
	p.book = &book{lock: p.lock}
	defer p.release(ctx)
	go func() {
		select {
		case <-p.lock.Lost:
			cancel(p.lock.Err())
		case <-ctx.Done():
		}
	}()
	return p.converge(ctx)
}

// converge restarts in rounds. Each begins with a fresh survey, so the last one shows what the restarts did.
func (p *pass) converge(ctx context.Context) error {
	for round := 1; ; round++ {
		s, err := p.survey(ctx)
		if err != nil {
			return err
		}
		s.round = round
		if err := p.record(ctx, s); err != nil {
			return err
		}
		p.distribute(ctx, s)
		queue := p.queue(s)
		if round > maxRounds {
			queue.Stop(&contract.Hold{Cause: contract.TimeBudget, Detail: "the cluster kept changing during the pass", NextStep: laterPass})
		}
		if changed, err := p.execute(ctx, s, queue); err != nil || !changed || round > maxRounds {
			return err
		}
	}
}

// forecast works out what a pass would do, and stores nothing.
func (p *pass) forecast(ctx context.Context) error {
	s, err := p.survey(ctx)
	if err != nil {
		return err
	}
	if err := p.tryAll(ctx, s); err != nil {
		return err
	}
	queue := plan.NewQueue(s.plan, p.settings, s.planner.State)
	queue.Prune(p.client.Now())
	for _, step := range queue.Flying() {
		step.Hold = &contract.Hold{Cause: contract.RolloutInProgress, Detail: "an earlier pass began its restart", NextStep: "The next pass follows it to its end."}
	}
	p.last = s
	s.forecast = queue.Forecast()
	return nil
}

// confirm shows the plan to whoever asked to see it first.
func (p *pass) confirm(ctx context.Context) (bool, error) {
	if p.request.Confirm == nil {
		return true, nil
	}
	if err := p.forecast(ctx); err != nil {
		return false, err
	}
	preview := p.summary()
	preview.DryRun = true
	if preview.Counts.Planned > 0 && !p.request.Confirm(preview) {
		p.request.DryRun = true
		return false, nil
	}
	p.last = nil
	return true, nil
}

func (p *pass) connect(ctx context.Context) (err error) {
	p.client = p.runner.saved
	if p.client != nil {
		p.request.DryRun = true
	} else if p.live, err = p.runner.connect(ctx); err != nil {
		return err
	} else {
		p.client = p.live
	}
	p.meshes = newMeshView(p.client, p.settings.IssuerSecret)
	switch route := p.settings.Probe; {
	case route == settings.ProbeDirect, route == settings.ProbeAuto && p.live.InCluster():
		p.prober = probe.New(probe.Direct, p.client.Now)
	case route != settings.ProbeOff:
		p.prober = probe.New(p.live.PortForward, p.client.Now)
	}
	return nil
}

// release stores the last results and frees the Lease, also when the pass was told to end.
func (p *pass) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), windUp)
	defer cancel()
	if err := cmp.Or(p.book.flush(ctx), p.lock.Release(ctx)); err != nil && !errors.Is(err, contract.ErrLockLost) {
		p.warn("the pass could not tidy up, which the next one will do: %v", err)
	}
}
