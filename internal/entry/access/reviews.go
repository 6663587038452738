package access

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
)

const (
	// reviewLife is how long a revoked token may still be taken; the API server caches as long.
	reviewLife    = 10 * time.Second
	reviewTimeout = 10 * time.Second
	maxReviews    = 1024
	// maxReviewing keeps a flood of made-up tokens from becoming one on the API server.
	maxReviewing = 8
)

// reviews makes a burst of events from one sender cost one TokenReview. It holds hashes, not tokens.
type reviews struct {
	review   Review
	audience string
	slots    *semaphore.Weighted
	pending  singleflight.Group

	mu    sync.Mutex
	known map[[sha256.Size]byte]verdict
}

type verdict struct {
	user string
	at   time.Time
}

func newReviews(review Review, audience string) *reviews {
	return &reviews{
		review: review, audience: audience, slots: semaphore.NewWeighted(maxReviewing), known: map[[sha256.Size]byte]verdict{},
	}
}

func (r *reviews) user(ctx context.Context, token string) (string, error) {
	key := sha256.Sum256([]byte(token))
	answer, err, _ := r.pending.Do(string(key[:]), func() (any, error) {
		if v := r.recall(key); time.Since(v.at) < reviewLife {
			return v.user, nil
		}
		user, err := r.ask(ctx, token)
		if err == nil {
			r.remember(key, user)
		}
		return user, err
	})
	user, _ := answer.(string)
	return user, err
}

func (r *reviews) ask(ctx context.Context, token string) (string, error) {
	// Others wait for this answer, so it outlives a sender who hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
	defer cancel()
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer r.slots.Release(1)
	return r.review(ctx, token, r.audience)
}

func (r *reviews) recall(key [sha256.Size]byte) verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known[key]
}

func (r *reviews) remember(key [sha256.Size]byte, user string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.known) >= maxReviews {
		clear(r.known)
	}
	r.known[key] = verdict{user: user, at: time.Now()}
}
