package pass

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/k8s"
)

const laterPass = "A later pass will go on."

// round carries out one plan. Its loop alone touches the queue; each restart is a flight of its own.
type round struct {
	*pass
	survey       *survey
	queue        *plan.Queue
	surroundings *k8s.Surroundings
	landings     chan landing
	// over is closed when the loop takes no more landings, which leaves only flights outside the scope.
	over    chan struct{}
	flights sync.WaitGroup
	// halt is what keeps a flight that has not patched yet from doing so.
	halt atomic.Pointer[contract.Hold]
	// newIssuer is set when a new pod's certificate shows that the issuer is not the one that the survey inferred.
	newIssuer atomic.Bool

	telling     sync.Mutex
	done, total int
}

// landing is how a flight ended.
type landing struct {
	step *plan.Step
	conclusion
	// proved is set when a new pod was seen Ready and current.
	proved bool
	// replan is set when the plan no longer fits the workload.
	replan bool
	err    error
}

// conclusion is what a pass has done with a workload.
type conclusion struct {
	// round is the number of the survey that it was reached under.
	round  int
	row    contract.Workload
	target ledger.Target
	hold   *contract.Hold
	// begun is set once the workload was restarted; final, when this pass will not try it again for the target.
	begun, final bool
}

// execute runs the queue dry, and reports whether another survey could show anything new.
func (p *pass) execute(ctx context.Context, s *survey, queue *plan.Queue) (changed bool, err error) {
	queue.Prune(p.client.Now())
	if queue.Pending() == 0 && !slices.ContainsFunc(queue.Flying(), inScope) {
		return false, nil
	}
	r := &round{
		pass: p, survey: s, queue: queue, surroundings: p.live.Surroundings(s.reducer, s.snapshot.Whole),
		landings: make(chan landing), over: make(chan struct{}),
	}
	ctx, cancel := context.WithCancel(ctx)
	defer r.flights.Wait()
	defer cancel()
	defer close(r.over)
	p.meshes.watch(ctx, p.live)
	r.halt.Store(queue.Halt())
	for _, step := range queue.Flying() {
		r.launch(ctx, step)
	}
	for {
		if ctx.Err() != nil {
			queue.Stop(stopHold(context.Cause(ctx)))
		}
		r.halt.Store(queue.Halt())
		for step := queue.Next(p.client.Now()); step != nil; step = queue.Next(p.client.Now()) {
			r.launch(ctx, step)
		}
		// Restarts outside the scope only take up slots, and are not waited for.
		if queue.Pending() == 0 && !slices.ContainsFunc(queue.Flying(), inScope) {
			return changed, cmp.Or(err, context.Cause(ctx))
		}
		l := <-r.landings
		changed = changed || l.begun || l.replan || l.hold == nil
		r.land(ctx, l)
		if err == nil && ctx.Err() == nil {
			err = l.err
		}
	}
}

func inScope(step *plan.Step) bool { return step.InScope }

func (r *round) launch(ctx context.Context, step *plan.Step) {
	r.count(0)
	r.flights.Go(func() {
		l := (&flight{round: r, step: step, lasting: ctx}).fly(ctx)
		select {
		case r.landings <- l:
			r.announce(ctx, l)
		case <-r.over:
		}
	})
}

func (r *round) land(ctx context.Context, l landing) {
	switch {
	case l.err != nil && ctx.Err() == nil:
		r.queue.Stop(stopHold(l.err))
	case l.err == nil && l.hold != nil && l.hold.Cause == contract.Stopped && l.step.InScope:
		r.queue.Stop(l.hold)
	}
	r.queue.Finish(l.step, l.hold, l.proved)
	if !l.step.InScope {
		return
	}
	if earlier := r.conclusions[l.step.Workload.Ref]; earlier.begun && !l.begun {
		l.begun = true
		l.row = earlier.row
	}
	r.conclusions[l.step.Workload.Ref] = l.conclusion
	r.count(1)
}

// stopHold defers what a pass that has to end leaves undone.
func stopHold(cause error) *contract.Hold {
	switch {
	case errors.Is(cause, errOutOfTime):
		return &contract.Hold{Cause: contract.TimeBudget, Detail: cause.Error(), NextStep: laterPass}
	case errors.Is(cause, contract.ErrLockLost), errors.Is(cause, contract.ErrUnreachable):
		return &contract.Hold{Cause: contract.Stopped, Detail: cause.Error(), NextStep: laterPass}
	}
	return &contract.Hold{Cause: contract.Stopped, Detail: "the pass ended early: " + cause.Error(), NextStep: "Run another pass to go on."}
}

// count updates the numbers that progress reports carry.
func (r *round) count(landed int) {
	r.telling.Lock()
	defer r.telling.Unlock()
	r.done += landed
	r.total = r.done + r.queue.Pending()
	for _, step := range r.queue.Flying() {
		if step.InScope {
			r.total++
		}
	}
}

func (r *round) tell(row contract.Workload, waiting string) {
	if r.request.Progress != nil {
		r.telling.Lock()
		defer r.telling.Unlock()
		r.request.Progress(contract.Progress{Workload: row, Waiting: waiting, Done: r.done, Total: r.total})
	}
}

// announce tells of a landing, after its slot has been freed.
func (r *round) announce(ctx context.Context, l landing) {
	row := l.row.Held(l.hold)
	if !l.begun && l.hold == nil {
		row.Result = contract.NotNeeded
	}
	if l.step.InScope {
		r.tell(row, "")
	}
	if !l.begun || row.Result != contract.Restarted && row.Result != contract.Failed {
		return
	}
	logDecision(r.log, row)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), windUp)
	defer cancel()
	if err := r.lock.Record(ctx, l.step.Workload, row.Result == contract.Failed, eventMessage(row, r.id)); err != nil {
		r.warn("some Kubernetes Events could not be recorded; the log has the cause")
		r.log.Warn().Err(err).Msg("event not recorded")
	}
}

// pause reports whether the time passed, or something happened, before the context ended.
func pause(ctx context.Context, d time.Duration, a, b <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
	case <-a:
	case <-b:
	}
	return true
}
