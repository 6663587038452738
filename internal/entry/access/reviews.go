package access

import (
	"context"
	"crypto/sha256"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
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
	known    *cache.LRUExpireCache
}

func newReviews(review Review, audience string) *reviews {
	return &reviews{
		review: review, audience: audience, slots: semaphore.NewWeighted(maxReviewing), known: cache.NewLRUExpireCache(maxReviews),
	}
}

func (r *reviews) user(ctx context.Context, token string) (string, error) {
	key := sha256.Sum256([]byte(token))
	answer, err, _ := r.pending.Do(string(key[:]), func() (any, error) {
		if user, known := r.known.Get(key); known {
			return user, nil
		}
		user, err := r.ask(ctx, token)
		if err == nil {
			r.known.Add(key, user, reviewLife)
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
