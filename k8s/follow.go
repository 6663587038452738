package k8s

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// Follower keeps one workload and its pods up to date, by watches confined to them.
type Follower struct {
	// Changed receives after any change.
	Changed <-chan struct{}

	client  *Client
	reducer *fleet.Reducer
	known   *fleet.Workload
	lender  *controller
	self    *mirror[*controller]
	pods    *mirror[*fleet.Pod]
	// seen is what Workload last returned. A dry run and a patch rest on exactly that.
	seen *controller
}

// Follow reads the workload afresh, and follows it until the context ends. It is for one goroutine's use.
func (c *Client) Follow(ctx context.Context, r *fleet.Reducer, w *fleet.Workload) (*Follower, error) {
	changed := newSignal()
	f := &Follower{
		Changed: changed, client: c, reducer: r, known: w,
		self: kinds[w.Kind].mirror(c, w.Ref, r, changed.raise),
		pods: newMirror[corev1.Pod](c, pods.in(w.Namespace).labelled(w.Selector), unfinished(r), changed.raise),
	}
	var err error
	f.lender, err = c.lender(ctx, w, r)
	if err != nil {
		return nil, err
	}
	if err := f.self.startSingle(ctx); err != nil {
		return nil, err
	}
	return f, f.pods.start(ctx)
}

// Workload returns the workload as it is now, or nil if it is gone, being deleted, or was made anew.
func (f *Follower) Workload() *fleet.Workload {
	all := f.self.all()
	i := slices.IndexFunc(all, func(c *controller) bool { return c.UID == f.known.UID && !c.Deleting })
	if i < 0 || all[i].TemplateFrom != "" && f.lender == nil {
		return nil
	}
	current := *all[i]
	if current.TemplateFrom != "" {
		current = *f.lender.lend(&current)
	}
	w := *current.Workload
	w.Pods = slices.DeleteFunc(f.pods.all(), func(p *fleet.Pod) bool { return !f.known.Owns(p) })
	// Shorter names first, which is the order of a StatefulSet's ordinals.
	slices.SortFunc(w.Pods, func(a, b *fleet.Pod) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	current.Workload = &w
	f.seen = &current
	return &w
}

// Surroundings keeps namespaces and disruption budgets up to date, since a plan can be hours old.
type Surroundings struct {
	client  *Client
	reducer *fleet.Reducer
	whole   bool

	mu     sync.Mutex
	scopes map[string]*surrounding
}

type surrounding struct {
	namespaces *mirror[*fleet.Namespace]
	budgets    *mirror[fleet.Budget]
}

// Surroundings watches the whole cluster with two watches or, for a narrow pass, each namespace that is asked for.
func (c *Client) Surroundings(r *fleet.Reducer, whole bool) *Surroundings {
	return &Surroundings{client: c, reducer: r, whole: whole, scopes: map[string]*surrounding{}}
}

// Of returns a namespace, nil if it is gone, with its budgets. The watches that a call opens last as long as its context.
func (s *Surroundings) Of(ctx context.Context, name string) (*fleet.Namespace, []fleet.Budget, error) {
	scope, err := s.scope(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	known, err := scope.namespaces.current(ctx)
	if err != nil {
		return nil, nil, err
	}
	found, err := scope.budgets.current(ctx)
	if err != nil {
		return nil, nil, err
	}
	found = slices.DeleteFunc(found, func(b fleet.Budget) bool { return b.Namespace != name })
	slices.SortFunc(found, func(a, b fleet.Budget) int { return cmp.Compare(a.Name, b.Name) })
	return lo.FindOrElse(known, nil, func(ns *fleet.Namespace) bool { return ns.Name == name }), found, nil
}

func (s *Surroundings) scope(ctx context.Context, name string) (*surrounding, error) {
	q := namespaces.in("").named(name)
	if s.whole {
		name = ""
		q = namespaces.in("")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scopes[name] == nil {
		scope := &surrounding{
			namespaces: newMirror[corev1.Namespace](s.client, q, always(s.reducer.Namespace), func() {}),
			budgets:    newMirror[policyv1.PodDisruptionBudget](s.client, budgets.in(name), always(fleet.ReduceBudget), func() {}),
		}
		if err := scope.namespaces.start(ctx); err != nil {
			return nil, err
		}
		if err := scope.budgets.start(ctx); err != nil {
			return nil, err
		}
		s.scopes[name] = scope
	}
	return s.scopes[name], nil
}

// FailedCreate returns the latest complaint of a workload's controller that it cannot create a pod, or "".
func (c *Client) FailedCreate(ctx context.Context, w *fleet.Workload) (string, error) {
	q := events.in(w.Namespace)
	q.fields = "reason=FailedCreate,involvedObject.uid=" + string(w.UID)
	items, err := list(ctx, c, q, always(func(e *corev1.Event) *corev1.Event { return e }))
	if len(items) == 0 {
		return "", err
	}
	last := slices.MaxFunc(items, func(a, b *corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return last.Reason + ": " + last.Message, nil
}
