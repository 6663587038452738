package dispatch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/remesh-dev/remesh/internal/pass"
	"github.com/remesh-dev/remesh/internal/refusal"
)

const (
	// maxWaiting bounds the passes that wait for their turn, and maxSenders those who wait for an answer.
	maxWaiting = 64
	maxSenders = 4096
)

var (
	errFull     = refusal.New(http.StatusTooManyRequests, "too many events are waiting for a pass; send this one again later")
	errStopping = refusal.New(http.StatusServiceUnavailable, "remesh is shutting down; send the event again")
)

// lane keeps passes that would not contend for the lock from waiting behind each other.
type lane int

const (
	restarting lane = iota
	planning
	// awaiting passes wait for a version or an anchor, which may never come.
	awaiting
)

var laneWidth = [...]int{restarting: 1, planning: 1, awaiting: 4}

func laneOf(r pass.Request) lane {
	switch {
	case r.Version != "" || r.Anchor != "":
		return awaiting
	case r.DryRun:
		return planning
	}
	return restarting
}

type likeness [sha256.Size]byte

// likenessOf is equal for requests that one pass can serve.
func likenessOf(r pass.Request) likeness {
	parts := fmt.Appendf(nil, "%q %q %q %q %q %t %t",
		r.Trigger.Type, r.Namespaces, r.Mesh, strings.TrimPrefix(r.Version, "v"), r.Anchor, r.DryRun, r.Force)
	// The cluster remembers such an event's moment under its name. Were it merged, a redelivery would force again.
	if r.Force && r.Time.IsZero() {
		parts = fmt.Appendf(parts, " %q %q", r.Trigger.Source, r.Trigger.ID)
	}
	return sha256.Sum256(parts)
}

// batch is one pass and everyone who waits for it.
type batch struct {
	like  likeness
	lane  lane
	order Order
	// done is closed once result or err is set.
	done   chan struct{}
	result Result
	err    error
}

// Queue lets equal events share a pass. An event only joins a pass that has not begun, so that the pass sees
// whatever the event announced.
type Queue struct {
	work   func(Order) Result
	cancel context.CancelFunc

	mu               sync.Mutex
	waiting, running []*batch
	senders          int
	stopped          bool
}

// NewQueue returns an idle queue, which holds no goroutine.
func NewQueue(worker Worker) *Queue {
	// Passes belong to the queue and not to a sender, who may hang up.
	ctx, cancel := context.WithCancel(context.Background())
	return &Queue{cancel: cancel, work: func(order Order) Result { return worker.Do(ctx, order) }}
}

// Submit waits for the order's pass. If ctx ends first it returns, and the pass still runs.
func (q *Queue) Submit(ctx context.Context, order Order) (Result, error) {
	b, err := q.join(order)
	if err != nil {
		return Result{}, err
	}
	defer q.leave()
	select {
	case <-b.done:
		return b.result, b.err
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
}

// Senders returns how many events wait for their answer.
func (q *Queue) Senders() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.senders
}

// Stop refuses what has not begun, interrupts what has, and waits for those summaries until ctx ends.
func (q *Queue) Stop(ctx context.Context) error {
	q.mu.Lock()
	q.stopped = true
	for _, b := range q.waiting {
		b.err = errStopping
		close(b.done)
	}
	q.waiting = nil
	running := slices.Clone(q.running)
	q.mu.Unlock()
	q.cancel()
	for _, b := range running {
		select {
		case <-b.done:
		case <-ctx.Done():
			return fmt.Errorf("wait for the running pass to stop: %w", ctx.Err())
		}
	}
	return nil
}

func (q *Queue) join(order Order) (*batch, error) {
	like := likenessOf(order.Request)
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(b *batch) bool { return b.like == like })
	switch {
	case q.stopped:
		return nil, errStopping
	case q.senders == maxSenders, i < 0 && len(q.waiting) == maxWaiting:
		return nil, errFull
	}
	q.senders++
	if i >= 0 {
		q.waiting[i].absorb(order)
		return q.waiting[i], nil
	}
	b := &batch{like: like, lane: laneOf(order.Request), order: order, done: make(chan struct{})}
	q.waiting = append(q.waiting, b)
	q.advance()
	return b, nil
}

// absorb lets the latest forcing event lead, since it covers the earlier ones.
func (b *batch) absorb(order Order) {
	if order.Request.Force && order.Request.Time.After(b.order.Request.Time) {
		b.order = order
	}
}

func (q *Queue) leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.senders--
}

// advance starts, oldest first, each batch that has room. The caller holds mu.
func (q *Queue) advance() {
	q.waiting = slices.DeleteFunc(q.waiting, func(b *batch) bool {
		if !q.hasRoom(b) {
			return false
		}
		q.running = append(q.running, b)
		go q.run(b)
		return true
	})
}

func (q *Queue) hasRoom(b *batch) bool {
	busy := 0
	for _, other := range q.running {
		if other.like == b.like {
			return false
		}
		if other.lane == b.lane {
			busy++
		}
	}
	return busy < laneWidth[b.lane]
}

func (q *Queue) run(b *batch) {
	b.result = q.work(b.order)
	q.mu.Lock()
	defer q.mu.Unlock()
	close(b.done)
	q.running = slices.DeleteFunc(q.running, func(other *batch) bool { return other == b })
	q.advance()
}
