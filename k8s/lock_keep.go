package k8s

import (
	"context"
	"fmt"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// keep renews the Lease. A renewal that fails only suspends writes; the next that succeeds proves that no
// one took over in between.
func (l *Lock) keep(ctx context.Context) {
	for pause(ctx, renewEvery) {
		_ = l.renew(ctx, 0)
	}
}

// watchHolder watches the Lease, so that a takeover stops the writes at once and not at the next renewal.
func (l *Lock) watchHolder(ctx context.Context) {
	for backoff := newBackoff(); ctx.Err() == nil; pause(ctx, backoff.Step()) {
		s, err := l.client.watch(ctx, leases.in(l.namespace).named(leaseName), "")
		if err != nil {
			continue
		}
		for event, err := s.next(); err == nil; event, err = s.next() {
			lease, damaged := objectOf[coordinationv1.Lease](event)
			if event.kind != watch.Bookmark && (event.kind == watch.Deleted || damaged != nil || holderOf(lease) != l.holder) {
				// The watch may only trail our own taking, so a renewal decides.
				_ = l.renew(ctx, 0)
			}
		}
		s.close()
	}
}

// renew makes one attempt, unless the last renewal is younger than fresh.
func (l *Lock) renew(ctx context.Context, fresh time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock stands still while a laptop sleeps, so this goes by the wall clock too.
	if age := max(time.Since(l.renewed), time.Since(l.renewed.Round(0))); l.lostErr != nil || age < fresh {
		return l.lostErr
	}
	ctx, cancel := context.WithTimeout(ctx, leaseDuration-trustFor)
	defer cancel()
	err := l.write(ctx, l.lease)
	if code := status(err); code != http.StatusConflict && code != http.StatusNotFound {
		return err
	}
	current, err := get[coordinationv1.Lease](ctx, l.client, leases.in(l.namespace), leaseName)
	if err != nil {
		return err
	}
	if current != nil && holderOf(current) == l.holder {
		// The answer to an earlier renewal was lost.
		return l.write(ctx, current)
	}
	l.lose("it was taken or deleted, so this pass writes no more; the next one will go on")
	return l.lostErr
}

func (l *Lock) lose(how string) {
	l.lostErr = fmt.Errorf("%w: Lease %s/%s: %s", contract.ErrLockLost, l.namespace, leaseName, how)
	close(l.lost)
}

// whileHeld is the only way for a pass's writes: each attempt begins only under a Lease that was just renewed.
func (l *Lock) whileHeld(ctx context.Context, attempt func(context.Context) error) error {
	return retry(ctx, func(ctx context.Context) error {
		if err := l.renew(ctx, trustFor); err != nil {
			return err
		}
		return attempt(ctx)
	})
}

// Release frees the Lease, unless it was lost. If that fails, the Lease runs out within its 15 seconds.
func (l *Lock) Release(ctx context.Context) error {
	l.stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lostErr != nil {
		return nil
	}
	q := leases.in(l.namespace)
	err := retryFor(ctx, renewEvery, func(ctx context.Context) error {
		// Stopping may have cut a renewal short, so our copy can be out of date.
		lease, err := get[coordinationv1.Lease](ctx, l.client, q, leaseName)
		if lease == nil || holderOf(lease) != l.holder {
			return err
		}
		lease.Spec.HolderIdentity = nil
		_, err = send[coordinationv1.Lease](ctx, l.client.request(http.MethodPut, q, leaseName), lease)
		return err
	})
	l.lose("it was released")
	return l.client.explain(ctx, "free the Lease", err)
}

// Err says how the Lease was lost, and is nil while it is not.
func (l *Lock) Err() error {
	select {
	case <-l.lost:
		return l.lostErr
	default:
		return nil
	}
}
