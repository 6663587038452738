package pass

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/decision/schedule"
	"github.com/remesh-dev/remesh/internal/engine/restart"
)

// executor carries out one schedule. Each restart has a goroutine of its own, and reports to the executor's,
// which alone touches the schedule and tells of progress.
type executor struct {
	schedule *schedule.Schedule
	env      restart.Env
	writer   Writer
	// progress may be nil.
	progress func(contract.Progress)

	ended   chan ended
	waiting chan contract.Progress
	done    int
	// events are the Kubernetes Events on their way, which hold no slot.
	events     sync.WaitGroup
	eventsLost atomic.Bool
}

type ended struct {
	step   *plan.Step
	result restart.Result
}

// run returns once no restart in scope is left, with the first error that interrupted one. It hands each result to record.
// The caller then ends the context, and calls wait.
func (e *executor) run(ctx context.Context, record func(*plan.Step, restart.Result)) (err error) {
	e.ended = make(chan ended)
	e.waiting = make(chan contract.Progress)
	e.env.Waiting = e.waiting
	e.env.Admission.Halt.Store(e.schedule.Halt())
	for _, step := range e.schedule.InProgress() {
		e.start(ctx, step)
	}
	cancelled := ctx.Done()
	for timer := e.startDue(ctx); e.schedule.Left() > 0; {
		select {
		case progress := <-e.waiting:
			e.tell(progress)
			continue
		case end := <-e.ended:
			if ctx.Err() == nil {
				err = cmp.Or(err, end.result.Err)
			}
			e.finish(ctx, end.step, end.result)
			record(end.step, end.result)
		case <-timer:
		case <-cancelled:
			cancelled = nil
		}
		timer = e.startDue(ctx)
	}
	return cmp.Or(err, context.Cause(ctx))
}

// startDue starts what the schedule allows now. The timer fires when that may change by itself, and is nil if it cannot.
func (e *executor) startDue(ctx context.Context) (timer <-chan time.Time) {
	if ctx.Err() != nil {
		e.schedule.Stop(restart.StopHold(context.Cause(ctx)))
	}
	e.env.Admission.Halt.Store(e.schedule.Halt())
	for {
		now := e.env.Cluster.Now()
		step, wake := e.schedule.Next(now)
		switch {
		case step != nil:
			e.start(ctx, step)
		case wake.IsZero():
			return nil
		default:
			return time.After(wake.Sub(now))
		}
	}
}

func (e *executor) start(ctx context.Context, step *plan.Step) {
	go func() { e.ended <- ended{step, restart.New(&e.env, step).Run(ctx)} }()
}

// finish frees a restart's slot, and tells of its end.
func (e *executor) finish(ctx context.Context, step *plan.Step, result restart.Result) {
	switch {
	case result.Err != nil && ctx.Err() == nil:
		e.schedule.Stop(restart.StopHold(result.Err))
	case result.Err == nil && result.HeldBy(contract.Stopped) && step.InScope:
		e.schedule.Stop(result.Hold)
	}
	e.schedule.Finish(step, result.Hold, result.Outcome == restart.Verified)
	// Telling may be slow, and no other restart must patch meanwhile if this was the last failure allowed.
	e.env.Admission.Halt.Store(e.schedule.Halt())
	row := result.Row.Held(result.Hold)
	if result.Outcome == restart.NotNeeded {
		row.Result = contract.NotNeeded
	}
	if step.InScope {
		e.done++
		e.tell(contract.Progress{Workload: row})
	}
	if result.Begun && (row.Result == contract.Restarted || row.Result == contract.Failed) {
		logDecision(e.env.Log, row)
		e.events.Go(func() { e.recordEvent(ctx, step.Workload, row) })
	}
}

func (e *executor) tell(p contract.Progress) {
	if e.progress != nil {
		p.Done = e.done
		p.Total = e.done + e.schedule.Left()
		e.progress(p)
	}
}

func (e *executor) recordEvent(ctx context.Context, w *fleet.Workload, row contract.Workload) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrites)
	defer cancel()
	if err := e.writer.Record(ctx, w, row.Result == contract.Failed, eventMessage(row, e.env.PassID)); err != nil {
		e.eventsLost.Store(true)
		e.env.Log.Warn().Err(err).Msg("event not recorded")
	}
}

// wait collects the restarts outside the scope, which were only followed for their slots, and the last Events.
func (e *executor) wait() {
	for range e.schedule.InProgress() {
		<-e.ended
	}
	e.events.Wait()
}
