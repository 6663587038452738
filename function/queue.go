package function

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

const (
	// maxWaiting bounds the passes that wait for their turn, and maxSenders those who wait for an answer.
	maxWaiting = 64
	maxSenders = 4096
)

var (
	errFull     = contract.Refuse(http.StatusTooManyRequests, "too many events are waiting for a pass; send this one again later")
	errStopping = contract.Refuse(http.StatusServiceUnavailable, "remesh is shutting down; send the event again")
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

func laneOf(r contract.Request) lane {
	switch {
	case r.Version != "" || r.Anchor != "":
		return awaiting
	case r.DryRun:
		return planning
	}
	return restarting
}

type coalesceKey [sha256.Size]byte

// coalesceKeyOf is equal for requests that one pass can serve.
func coalesceKeyOf(r contract.Request) coalesceKey {
	parts := fmt.Appendf(nil, "%q %q %q %q %q %t %t",
		r.Trigger.Type, r.Namespaces, r.Mesh, strings.TrimPrefix(r.Version, "v"), r.Anchor, r.DryRun, r.Force)
	// The cluster remembers such an event's moment under its name. Were it merged, a redelivery would force again.
	if r.Force && r.Time.IsZero() {
		parts = fmt.Appendf(parts, " %q %q", r.Trigger.Source, r.Trigger.ID)
	}
	return sha256.Sum256(parts)
}

// job is one pass and everyone who waits for it.
type job struct {
	key     coalesceKey
	lane    lane
	request contract.Request
	// done is closed once result or err is set.
	done   chan struct{}
	result contract.PassResult
	err    error
}

// queue lets equal events share a pass. An event only joins a pass that has not begun, so that the pass sees
// whatever the event announced.
type queue struct {
	work   func(contract.Request) contract.PassResult
	cancel context.CancelFunc

	mu               sync.Mutex
	waiting, running []*job
	senders          int
	stopped          bool
}

// newQueue returns an idle queue, which holds no goroutine.
func newQueue(run func(context.Context, contract.Request) contract.PassResult) *queue {
	// Passes belong to the queue and not to a sender, who may hang up.
	ctx, cancel := context.WithCancel(context.Background())
	return &queue{cancel: cancel, work: func(r contract.Request) contract.PassResult { return run(ctx, r) }}
}

// Submit queues the request, and waits for its pass. If ctx ends first it returns, and the pass still runs.
func (f *Function) Submit(ctx context.Context, request contract.Request) (contract.PassResult, error) {
	j, err := f.queue.join(request)
	if err != nil {
		return contract.PassResult{}, err
	}
	defer f.queue.leave()
	select {
	case <-j.done:
		return j.result, j.err
	case <-ctx.Done():
		return contract.PassResult{}, ctx.Err()
	}
}

// Senders returns how many submitted requests wait for their answer.
func (f *Function) Senders() int {
	f.queue.mu.Lock()
	defer f.queue.mu.Unlock()
	return f.queue.senders
}

// stop refuses what has not begun, interrupts what has, and waits for those summaries until ctx ends.
func (q *queue) stop(ctx context.Context) error {
	q.mu.Lock()
	q.stopped = true
	for _, j := range q.waiting {
		j.err = errStopping
		close(j.done)
	}
	q.waiting = nil
	running := slices.Clone(q.running)
	q.mu.Unlock()
	q.cancel()
	for _, j := range running {
		select {
		case <-j.done:
		case <-ctx.Done():
			return fmt.Errorf("wait for the running pass to stop: %w", ctx.Err())
		}
	}
	return nil
}

func (q *queue) join(request contract.Request) (*job, error) {
	key := coalesceKeyOf(request)
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(j *job) bool { return j.key == key })
	switch {
	case q.stopped:
		return nil, errStopping
	case q.senders == maxSenders, i < 0 && len(q.waiting) == maxWaiting:
		return nil, errFull
	}
	q.senders++
	if i >= 0 {
		q.waiting[i].absorb(request)
		return q.waiting[i], nil
	}
	j := &job{key: key, lane: laneOf(request), request: request, done: make(chan struct{})}
	q.waiting = append(q.waiting, j)
	q.advance()
	return j, nil
}

// absorb lets the latest forcing event lead, since it covers the earlier ones.
func (j *job) absorb(request contract.Request) {
	if request.Force && request.Time.After(j.request.Time) {
		j.request = request
	}
}

func (q *queue) leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.senders--
}

// advance starts, oldest first, each job that has room. The caller holds mu.
func (q *queue) advance() {
	q.waiting = slices.DeleteFunc(q.waiting, func(j *job) bool {
		if !q.hasRoom(j) {
			return false
		}
		q.running = append(q.running, j)
		go q.run(j)
		return true
	})
}

func (q *queue) hasRoom(j *job) bool {
	busy := 0
	for _, other := range q.running {
		if other.key == j.key {
			return false
		}
		if other.lane == j.lane {
			busy++
		}
	}
	return busy < laneWidth[j.lane]
}

func (q *queue) run(j *job) {
	j.result = q.work(j.request)
	q.mu.Lock()
	defer q.mu.Unlock()
	close(j.done)
	q.running = slices.DeleteFunc(q.running, func(other *job) bool { return other == j })
	q.advance()
}
