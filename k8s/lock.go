package k8s

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

const (
	leaseName     = "remesh"
	leaseDuration = 15 * time.Second
	renewEvery    = 3 * time.Second
	// trustFor is how long after a renewal a write may begin. The rest of the lease's time is for the write
	// to land, and for clocks that differ.
	trustFor = 8 * time.Second
)

// Lock is the Lease that admits one pass to a cluster. Whatever disrupts a workload is a method of it, and
// is refused once it is lost.
type Lock struct {
	// Lost is closed when someone else has taken the Lease.
	Lost <-chan struct{}

	client    *Client
	namespace string
	holder    string
	state     *stateStore
	stop      func()

	mu      sync.Mutex
	lease   *coordinationv1.Lease
	renewed time.Time
	lost    chan struct{}
	lostErr error
}

// Lock takes the Lease, and waits for it until the deadline. The caller must Release it.
func (c *Client) Lock(ctx context.Context, namespace, holder string, deadline time.Time) (*Lock, error) {
	l := &Lock{client: c, namespace: namespace, holder: holder, state: &stateStore{client: c, namespace: namespace}, lost: make(chan struct{})}
	l.Lost = l.lost
	if err := l.await(ctx, deadline); err != nil {
		return nil, err
	}
	// The Lease is kept through SIGTERM, until the pass has stored its last results.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	go l.keep(background)
	go l.watchHolder(background)
	return l, nil
}

func (l *Lock) await(ctx context.Context, deadline time.Time) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := newSignal()
	listen := sync.OnceFunc(func() { go l.client.notify(ctx, leases.in(l.namespace).named(leaseName), changed.raise) })
	for {
		other, err := l.take(ctx)
		if err != nil || other == nil {
			return err
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("%w: Lease %s/%s is held by %s; let that pass end, or raise REMESH_READY_TIMEOUT", contract.ErrLocked, l.namespace, leaseName, holderOf(other))
		}
		listen()
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", contract.ErrLocked, context.Cause(ctx))
		case <-changed:
		case <-time.After(min(time.Until(deadline), max(expiry(other).Sub(l.client.Now()), 50*time.Millisecond))):
		}
	}
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// expiry is zero for a Lease that no one holds.
func expiry(lease *coordinationv1.Lease) time.Time {
	if holderOf(lease) == "" {
		return time.Time{}
	}
	since := ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime(lease.CreationTimestamp))
	seconds := ptr.Deref(lease.Spec.LeaseDurationSeconds, int32(leaseDuration.Seconds()))
	return since.Add(time.Duration(seconds) * time.Second)
}

// take returns the Lease if someone else has it, and nil once it is ours.
func (l *Lock) take(ctx context.Context) (*coordinationv1.Lease, error) {
	for {
		lease, err := get[coordinationv1.Lease](ctx, l.client, leases.in(l.namespace), leaseName)
		switch {
		case err != nil:
			return nil, l.client.orNoNamespace(ctx, l.namespace, err)
		case lease == nil:
			lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: leaseName}}
		case holderOf(lease) != l.holder && l.client.Now().Before(expiry(lease)):
			return lease, nil
		}
		lease.Spec.AcquireTime = new(metav1.NewMicroTime(l.client.Now()))
		err = retry(ctx, func(ctx context.Context) error { return l.write(ctx, lease) })
		switch status(err) {
		case http.StatusConflict:
		case http.StatusNotFound:
			if err := l.client.createNamespace(ctx, l.namespace); err != nil {
				return nil, err
			}
		default:
			return nil, l.client.explain(ctx, "take the Lease", err)
		}
	}
}

// write stores the Lease as ours. Its resourceVersion makes that fail if anyone else has written it.
func (l *Lock) write(ctx context.Context, lease *coordinationv1.Lease) error {
	began := time.Now()
	lease = lease.DeepCopy()
	lease.Spec.HolderIdentity = &l.holder
	lease.Spec.LeaseDurationSeconds = new(int32(leaseDuration.Seconds()))
	lease.Spec.RenewTime = new(metav1.NewMicroTime(l.client.Now()))
	// A renewal must not queue behind the pass's other requests.
	stored, err := send[coordinationv1.Lease](ctx, l.client.store(leases.in(l.namespace), lease).Throttle(nil), lease)
	if err == nil {
		l.lease = stored
		l.renewed = began
	}
	return err
}
