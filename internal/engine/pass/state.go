package pass

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

// stateWriter writes remesh-state. Good news can wait and travels with the next write: if it is lost, the next
// pass adopts a rollout that is already done, and finds it so.
type stateWriter struct {
	writer Writer

	writing sync.Mutex
	mu      sync.Mutex
	pending []func(*ledger.State)
}

func (w *stateWriter) Read(ctx context.Context) (ledger.State, error) { return w.writer.State(ctx) }

func (w *stateWriter) Enqueue(change func(*ledger.State)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, change)
}

func (w *stateWriter) queued() []func(*ledger.State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pending
}

func (w *stateWriter) Write(ctx context.Context, change func(*ledger.State) error) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	queued := w.queued()
	err := w.writer.Update(ctx, func(s *ledger.State) error {
		for _, apply := range queued {
			apply(s)
		}
		return change(s)
	})
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.pending = w.pending[len(queued):]
	}
	return err
}

func (w *stateWriter) Flush(ctx context.Context) error {
	if len(w.queued()) == 0 {
		return nil
	}
	return w.Write(ctx, func(*ledger.State) error { return nil })
}

// readState returns what earlier passes stored, with this pass's own force. A plan can do without the former.
func (p *Pass) readState(ctx context.Context, r *round) (state ledger.State, err error) {
	if p.state == nil {
		state, err = p.cluster.Source.State(ctx, p.settings.StateNamespace)
	} else {
		err = p.state.Flush(ctx)
		if err == nil {
			state, err = p.state.Read(ctx)
		}
	}
	if state.Damaged {
		p.warn("remesh-state is damaged and starts afresh; rollouts under way are found from the workloads' own records")
	}
	p.addForce(&state)
	switch {
	case p.state == nil && errors.Is(err, contract.ErrForbidden):
		r.warnings = append(r.warnings, "this plan does not know of earlier passes: "+err.Error())
		return state, nil
	case p.state == nil && errors.Is(err, contract.ErrNoNamespace):
		return state, nil
	}
	return state, err
}

// storeSurvey stores what a survey learned, before anything is restarted on its strength.
func (p *Pass) storeSurvey(ctx context.Context, s *survey.Survey) error {
	return p.state.Write(ctx, func(state *ledger.State) error {
		p.addForce(state)
		for name, t := range s.Planner.Evidence.Trust {
			state.Remember(name, t.Verdict.Memory)
		}
		for _, ref := range s.Plan.Settled {
			state.Drop(ref)
		}
		for _, ref := range s.Cured {
			state.ClearFailure(ref)
		}
		for _, step := range s.Plan.Steps {
			if step.AttemptState == plan.InProgress {
				state.Put(*step.Entry)
			}
		}
		return nil
	})
}

func (p *Pass) addForce(state *ledger.State) {
	if !p.request.Force {
		return
	}
	// The arrival was timed by our own clock, and pods are dated by the cluster's.
	seen := p.cluster.Source.Now().Add(-time.Since(p.request.Arrived))
	at := seen
	if t := p.request.Time; !t.IsZero() && t.Before(at) {
		at = t
	}
	state.AddForce(ledger.Force{Source: p.request.Trigger.Source, ID: p.request.Trigger.ID, At: at.UTC(), Seen: seen.UTC(), Scope: p.settings.Scope})
}
