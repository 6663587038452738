package k8s

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// mirror keeps the records of a query up to date, by a list and then a watch. It is an informer without the
// full objects, the indexes and the clientset.
type mirror[R any] struct {
	mu      sync.Mutex
	records map[types.UID]R
	version string
	// behind is set from a watch's failure until a list or another watch catches up.
	behind atomic.Bool
	// watching is set while a watch is open. Unlike behind, it shows the gap between one watch and the next.
	watching atomic.Bool

	client  *Client
	query   query
	changed func()
	list    func(context.Context) (listing[keyed[R]], error)
	decode  func(change) (R, bool, error)
}

type keyed[R any] struct {
	uid    types.UID
	record R
}

// apiObject is a pointer to an API type.
type apiObject[T any] interface {
	*T
	metav1.Object
}

// newMirror returns an empty mirror; start or startSingle fills it. changed is called after each change.
func newMirror[T, R any, P apiObject[T]](c *Client, q query, reduce func(*T) (R, bool), changed func()) *mirror[R] {
	m := &mirror[R]{records: map[types.UID]R{}, client: c, query: q, changed: changed}
	m.decode = func(event change) (record R, keep bool, err error) {
		item, err := objectOf[T](event)
		if err == nil {
			record, keep = reduce(item)
		}
		return record, keep, err
	}
	m.list = func(ctx context.Context) (listing[keyed[R]], error) {
		return listWithVersion(ctx, c, q, func(item *T) (keyed[R], bool) {
			record, keep := reduce(item)
			return keyed[R]{uid: P(item).GetUID(), record: record}, keep
		})
	}
	return m
}

// start returns once the mirror is filled, and keeps it up to date until the context ends.
func (m *mirror[R]) start(ctx context.Context) error {
	if err := m.relist(ctx); err != nil {
		return err
	}
	// A watch that cannot be opened now is tried again by run.
	s, err := m.client.watch(ctx, m.query, m.version)
	m.watching.Store(err == nil)
	go m.run(ctx, s)
	return nil
}

// startSingle is start for a query of one object. A watch opens with that object, which saves the list.
// It stays silent if there is none, and only a list can tell that from a slow server.
func (m *mirror[R]) startSingle(ctx context.Context) error {
	s, err := m.client.watch(ctx, m.query, "")
	if err != nil {
		return m.start(ctx)
	}
	silence := time.AfterFunc(time.Second, s.cancel)
	first, err := s.next()
	if !silence.Stop() || err != nil || first.kind != watch.Added || m.apply(first) != nil {
		s.close()
		return m.start(ctx)
	}
	m.watching.Store(true)
	go m.run(ctx, s)
	return nil
}

func (m *mirror[R]) run(ctx context.Context, s *stream) {
	for backoff := newBackoff(); ; s = nil {
		var err error
		if s == nil {
			s, err = m.client.watch(ctx, m.query, m.version)
		}
		opened := err == nil
		m.watching.Store(opened)
		m.setBehind(!opened)
		for err == nil {
			var event change
			event, err = s.next()
			if err == nil {
				err = m.apply(event)
				backoff = newBackoff()
			}
		}
		m.watching.Store(false)
		if opened {
			s.close()
		}
		if !pause(ctx, backoff.Step()) {
			return
		}
		// Where the watch cannot resume, a list catches up; one that fails is tried again in the next turn.
		if code := status(err); code != 0 && code != http.StatusTooManyRequests || !opened {
			m.setBehind(true)
			m.setBehind(m.relist(ctx) != nil)
		}
	}
}

func (m *mirror[R]) setBehind(behind bool) {
	if m.behind.Swap(behind) != behind {
		m.changed()
	}
}

func (m *mirror[R]) apply(event change) error {
	var record R
	keep := false
	if event.kind == watch.Added || event.kind == watch.Modified {
		var err error
		record, keep, err = m.decode(event)
		if err != nil {
			return err
		}
	}
	m.mu.Lock()
	m.version = event.version
	if keep {
		m.records[event.uid] = record
	} else {
		delete(m.records, event.uid)
	}
	m.mu.Unlock()
	if event.kind != watch.Bookmark {
		m.changed()
	}
	return nil
}

func (m *mirror[R]) relist(ctx context.Context) error {
	result, err := m.list(ctx)
	if err != nil {
		return err
	}
	records := lo.SliceToMap(result.items, func(item keyed[R]) (types.UID, R) { return item.uid, item.record })
	m.mu.Lock()
	m.records = records
	m.version = result.version
	m.mu.Unlock()
	m.changed()
	return nil
}

// all returns the records, in no order.
func (m *mirror[R]) all() []R {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.records))
}

// current is all for a decision that must not rest on a broken watch: without one, it asks the server.
func (m *mirror[R]) current(ctx context.Context) ([]R, error) {
	if m.watching.Load() {
		return m.all(), nil
	}
	result, err := m.list(ctx)
	return lo.Map(result.items, func(item keyed[R], _ int) R { return item.record }), err
}
