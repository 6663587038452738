package memcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/engine/pass"
	"github.com/remesh-dev/remesh/internal/engine/restart"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

// writer is the holder of the Lease.
type writer struct {
	c *Cluster
	// ended is closed when the watches that restarts share end.
	ended <-chan struct{}
}

func (c *Cluster) lock(ctx context.Context, _ string, deadline time.Time) (*pass.Lease, error) {
	select {
	case c.lease <- struct{}{}:
		forRestarts := func(round context.Context, _ *survey.Survey) restart.Cluster { return c.ForRestarts(round) }
		return &pass.Lease{Writer: writer{c: c}, Lost: c.lost, ForRestarts: forRestarts}, nil
	case <-time.After(time.Until(deadline)):
		return nil, contract.ErrLocked
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", contract.ErrLocked, context.Cause(ctx))
	}
}

// ForRestarts returns the cluster as a restart sees it.
func (c *Cluster) ForRestarts(round context.Context) restart.Cluster { return writer{c, round.Done()} }

// TakeLease takes the Lease away from its holder, for good.
func (c *Cluster) TakeLease() { close(c.lost) }

// Locked reports whether a pass holds the Lease.
func (c *Cluster) Locked() bool { return len(c.lease) > 0 }

// ChangeState edits remesh-state without the Lease, as remesh pause does.
func (c *Cluster) ChangeState(change func(*ledger.State) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changeState(change)
}

func (c *Cluster) changeState(change func(*ledger.State) error) error {
	state, err := ledger.Decode(c.state)
	if err != nil {
		return err
	}
	if err := change(&state); err != nil {
		return err
	}
	c.state, err = state.Encode()
	return err
}

func (w writer) Err() error {
	select {
	case <-w.c.lost:
		return contract.ErrLockLost
	default:
		return nil
	}
}

func (w writer) write(ctx context.Context, name string, do func() error) error {
	return w.c.call(ctx, name, func() error {
		if err := w.Err(); err != nil {
			return err
		}
		return do()
	})
}

func (w writer) note(call string) {
	w.c.writes = append(w.c.writes, fmt.Sprint(time.Since(w.c.began), " ", call))
}

func (w writer) Release(context.Context) error {
	<-w.c.lease
	return nil
}

func (w writer) State(ctx context.Context) (ledger.State, error) { return w.c.State(ctx, "") }

func (w writer) Update(ctx context.Context, change func(*ledger.State) error) error {
	return w.write(ctx, "store", func() error { return w.c.changeState(change) })
}

func (w writer) CopyBundle(ctx context.Context, _ fleet.ObjectName, into []string) ([]string, map[string]error, error) {
	return into, nil, w.write(ctx, "copy bundle", func() error { return nil })
}

func (w writer) Record(ctx context.Context, workload *fleet.Workload, _ bool, _ string) error {
	return w.write(ctx, "event "+workload.Name, func() error { return nil })
}

func (w writer) Now() time.Time { return time.Now() }

func (w writer) Namespace(name string) (*fleet.Namespace, []fleet.Budget, error) {
	if name == w.c.Unanswered {
		<-w.ended
		return nil, nil, context.Canceled
	}
	w.c.mu.Lock()
	defer w.c.mu.Unlock()
	return meshed(name), w.c.budgets(), nil
}

func (w writer) FailedCreate(context.Context, *fleet.Workload) (string, error) { return "", nil }

func (w writer) Evict(ctx context.Context, pod *fleet.Pod) error {
	name := pod.Name[:strings.LastIndex(pod.Name, "-")]
	return w.write(ctx, "evict "+name, func() error {
		a := w.c.app(name)
		a.workload.Pods = slices.DeleteFunc(a.workload.Pods, func(p *fleet.Pod) bool { return p.UID == pod.UID })
		w.note("evict " + name)
		w.c.reconcile(a)
		return nil
	})
}

func (w writer) Follow(ctx context.Context, workload *fleet.Workload) (restart.Follower, error) {
	f := &follower{writer: w, changed: make(chan struct{}, 1)}
	return f, w.c.call(ctx, "follow "+workload.Name, func() error {
		f.app = w.c.app(workload.Name)
		f.app.watchers = append(f.app.watchers, f.changed)
		return nil
	})
}

type follower struct {
	writer  writer
	app     *app
	changed chan struct{}
	// seen is what Workload last returned, at the app's version of that time.
	seen    *fleet.Workload
	version int
}

func (f *follower) Changed() <-chan struct{} { return f.changed }

func (f *follower) Workload() *fleet.Workload {
	f.writer.c.mu.Lock()
	defer f.writer.c.mu.Unlock()
	if f.app.workload.Deleting {
		return nil
	}
	f.seen = f.app.record()
	f.version = f.app.version
	return f.seen
}

func (f *follower) DryRun(ctx context.Context, mesh fleet.Mesh) (*fleet.Pod, error) {
	return f.writer.c.DryRun(ctx, nil, f.seen, mesh)
}

func (f *follower) Patch(ctx context.Context, attempt ledger.Attempt) (generation int64, err error) {
	c := f.writer.c
	w := &f.app.workload
	call := "patch " + f.app.spec.Name
	err = f.writer.write(ctx, call, func() error {
		if f.version != f.app.version {
			return contract.ErrChanged
		}
		record, err := json.Marshal(attempt)
		w.Annotations = maps.Clone(w.Annotations)
		w.Annotations[fleet.AttemptAnnotation] = string(record)
		if attempt.Method == ledger.Restamp {
			w.Template.Stamp = attempt.Stamp()
			w.Generation++
		}
		generation = w.Generation
		f.writer.note(call)
		c.reconcile(f.app)
		rolling := slices.DeleteFunc(slices.Clone(c.apps), func(a *app) bool { return !a.record().Rolling() })
		c.mostAtOnce = max(c.mostAtOnce, len(rolling))
		return err
	})
	return generation, err
}
