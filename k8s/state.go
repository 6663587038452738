package k8s

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
)

const stateName = "remesh-state"

// stateStore changes the ConfigMap remesh-state. It writes on top of the copy that it last saw, so a write
// also proves that no one has set the stop switch since.
type stateStore struct {
	client    *Client
	namespace string

	mu     sync.Mutex
	cached *corev1.ConfigMap
}

// State reads remesh-state. Where there is none yet, the state is empty.
func (c *Client) State(ctx context.Context, namespace string) (ledger.State, error) {
	s := &stateStore{client: c, namespace: namespace}
	if err := s.load(ctx); err != nil {
		return ledger.State{}, err
	}
	return s.decode()
}

// Switch changes the state without the lock. It is for the stop switch, which must work during a pass.
func (c *Client) Switch(ctx context.Context, namespace string, change func(*ledger.State)) error {
	return (&stateStore{client: c, namespace: namespace}).update(ctx, retry, func(s *ledger.State) error {
		change(s)
		return nil
	})
}

// State reads remesh-state afresh, as the base of the next Update.
func (l *Lock) State(ctx context.Context) (ledger.State, error) {
	l.state.mu.Lock()
	defer l.state.mu.Unlock()
	if err := l.state.load(ctx); err != nil {
		return ledger.State{}, err
	}
	return l.state.decode()
}

// Update applies a change to the state, and stores it if it differs. The change may run more than once,
// and an error from it leaves the state as it was.
func (l *Lock) Update(ctx context.Context, change func(*ledger.State) error) error {
	return l.state.update(ctx, l.whileHeld, change)
}

func (s *stateStore) load(ctx context.Context) (err error) {
	s.cached, err = get[corev1.ConfigMap](ctx, s.client, configMaps.in(s.namespace), stateName)
	if err != nil {
		return s.client.orNoNamespace(ctx, s.namespace, err)
	}
	if s.cached == nil {
		s.cached = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: stateName}}
	}
	return nil
}

func (s *stateStore) decode() (ledger.State, error) {
	state, err := ledger.Decode(s.cached.Data)
	if err != nil {
		return state, fmt.Errorf("cannot use ConfigMap %s/%s: %w", s.namespace, stateName, err)
	}
	return state, nil
}

// writeFunc makes a write, with its retries.
type writeFunc func(context.Context, func(context.Context) error) error

func (s *stateStore) update(ctx context.Context, write writeFunc, change func(*ledger.State) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; ; s.cached = nil {
		if s.cached == nil {
			if err := s.load(ctx); err != nil {
				return err
			}
		}
		state, err := s.decode()
		if err == nil {
			err = change(&state)
		}
		if err != nil {
			s.cached = nil
			return err
		}
		err = s.store(ctx, write, &state)
		switch status(err) {
		case http.StatusConflict:
		case http.StatusNotFound:
			if s.cached.ResourceVersion == "" {
				if err := s.client.createNamespace(ctx, s.namespace); err != nil {
					return err
				}
			}
		default:
			return s.client.explain(ctx, "store "+stateName, err)
		}
	}
}

func (s *stateStore) store(ctx context.Context, write writeFunc, state *ledger.State) error {
	data, err := state.Encode()
	if err != nil || maps.Equal(data, s.cached.Data) {
		return err
	}
	next := s.cached.DeepCopy()
	next.Data = data
	return write(ctx, func(ctx context.Context) error {
		stored, err := send[corev1.ConfigMap](ctx, s.client.store(configMaps.in(s.namespace), next), next)
		if err == nil {
			s.cached = stored
		}
		return err
	})
}

// createNamespace makes the state namespace, or says how to.
func (c *Client) createNamespace(ctx context.Context, name string) error {
	err := retry(ctx, func(ctx context.Context) error {
		_, err := send[corev1.Namespace](ctx, c.request(http.MethodPost, namespaces.in("")), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		return err
	})
	if err == nil || status(err) == http.StatusConflict {
		return nil
	}
	if status(err) == 0 || transient(err) {
		return c.explain(ctx, "create namespace "+name, err)
	}
	return noNamespace(name)
}

func noNamespace(name string) error {
	return fmt.Errorf("%w, and remesh may not create it; run: kubectl create namespace %s", contract.ErrNoNamespace, name)
}

// orNoNamespace looks behind a refusal: the rights in a namespace cannot exist before it does.
func (c *Client) orNoNamespace(ctx context.Context, name string, refusal error) error {
	if errors.Is(refusal, contract.ErrForbidden) {
		if ns, err := get[corev1.Namespace](ctx, c, namespaces.in(""), name); ns == nil && err == nil {
			return noNamespace(name)
		}
	}
	return refusal
}
