package pass

import (
	"context"
	"sync"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
	"github.com/remesh-dev/remesh/k8s"
)

// book writes remesh-state. Good news can wait and travels with the next write: if it is lost, the next
// pass adopts a rollout that is already done, and finds it so.
type book struct {
	lock *k8s.Lock

	writing sync.Mutex
	mu      sync.Mutex
	pending []func(*ledger.State)
}

// later queues a change for the next write.
func (b *book) later(change func(*ledger.State)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending = append(b.pending, change)
}

// write stores a change with those that are queued.
func (b *book) write(ctx context.Context, change func(*ledger.State) error) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	b.mu.Lock()
	queued := b.pending
	b.mu.Unlock()
	err := b.lock.Update(ctx, func(s *ledger.State) error {
		for _, apply := range queued {
			apply(s)
		}
		return change(s)
	})
	if err == nil {
		b.mu.Lock()
		b.pending = b.pending[len(queued):]
		b.mu.Unlock()
	}
	return err
}

func (b *book) flush(ctx context.Context) error {
	b.mu.Lock()
	idle := len(b.pending) == 0
	b.mu.Unlock()
	if idle {
		return nil
	}
	return b.write(ctx, func(*ledger.State) error { return nil })
}

// record stores what a survey learned, before anything is restarted on its strength.
func (p *pass) record(ctx context.Context, s *survey) error {
	return p.book.write(ctx, func(state *ledger.State) error {
		p.addForce(state)
		for name, t := range s.planner.Evidence.Trust {
			state.Remember(name, t.Verdict.Memory)
		}
		for _, ref := range s.plan.Settled {
			state.Drop(ref)
		}
		for _, ref := range s.cured {
			clearFailure(state, ref)
		}
		for _, step := range s.plan.Steps {
			if step.Standing == plan.InFlight {
				state.Put(*step.Entry)
			}
		}
		return nil
	})
}

func clearFailure(state *ledger.State, ref fleet.Ref) {
	if entry := state.Entry(ref); entry != nil && entry.Failure != nil {
		entry.Failure.Cleared = true
	}
}

func (p *pass) addForce(state *ledger.State) {
	if !p.request.Force {
		return
	}
	// The arrival was timed by our own clock, and pods are dated by the cluster's.
	seen := p.client.Now().Add(-time.Since(p.request.Arrived))
	at := seen
	if t := p.request.Time; !t.IsZero() && t.Before(at) {
		at = t
	}
	state.AddForce(ledger.Force{Source: p.request.Trigger.Source, ID: p.request.Trigger.ID, At: at.UTC(), Seen: seen.UTC(), Scope: p.settings.Scope})
}
