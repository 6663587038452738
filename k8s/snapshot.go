package k8s

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// Namespaces reads the named namespaces, or all of them for nil. One that does not exist is left out, and
// one that may not be read maps to nil.
func (c *Client) Namespaces(ctx context.Context, r *fleet.Reducer, names []string) (map[string]*fleet.Namespace, error) {
	found := map[string]*fleet.Namespace{}
	if names == nil {
		items, err := list(ctx, c, namespaces.in(""), always(r.Namespace))
		return lo.KeyBy(items, func(ns *fleet.Namespace) string { return ns.Name }), err
	}
	var mu sync.Mutex
	return found, each(ctx, names, func(ctx context.Context, name string) error {
		ns, err := get[corev1.Namespace](ctx, c, namespaces.in(""), name)
		mu.Lock()
		defer mu.Unlock()
		if ns != nil {
			found[name] = r.Namespace(ns)
		} else if errors.Is(err, contract.ErrForbidden) {
			found[name] = nil
			err = nil
		}
		return err
	})
}

// each works on a few items at a time, and stops at the first error.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

// reading is what the lists of one namespace, or of all, yield.
type reading struct {
	fleet.Parts
	budgets []fleet.Budget
	gaps    []string
}

// Snapshot reads the pods, workloads and budgets of the named namespaces, or of the cluster for nil.
// Namespaces that may not be read are noted in the snapshot, unless that is all of them.
func (c *Client) Snapshot(ctx context.Context, r *fleet.Reducer, names []string) (*fleet.Snapshot, error) {
	s := &fleet.Snapshot{Whole: names == nil}
	if s.Whole {
		names = []string{""}
	}
	var mu sync.Mutex
	var refused error
	err := each(ctx, names, func(ctx context.Context, name string) error {
		part, err := c.read(ctx, r, name)
		mu.Lock()
		defer mu.Unlock()
		if errors.Is(err, contract.ErrForbidden) {
			refused = err
			s.Forbidden = append(s.Forbidden, name)
			s.Gaps = append(s.Gaps, fmt.Sprintf("namespace %s was not read: %v", name, err))
			return nil
		}
		if err == nil {
			workloads, strays := fleet.Join(part.Parts)
			s.Workloads = append(s.Workloads, workloads...)
			s.Strays = append(s.Strays, strays...)
			s.Budgets = append(s.Budgets, part.budgets...)
			s.Gaps = append(s.Gaps, part.gaps...)
		}
		return err
	})
	if err == nil && len(s.Forbidden) == len(names) {
		err = refused
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(s.Workloads, func(a, b *fleet.Workload) int { return a.Compare(b.Ref) })
	slices.Sort(s.Gaps)
	return s, nil
}

func (c *Client) read(ctx context.Context, r *fleet.Reducer, namespace string) (*reading, error) {
	part := &reading{}
	var mu sync.Mutex
	workloads := func(name fleet.Kind) func(context.Context) error {
		return func(ctx context.Context) error {
			found, err := kinds[name].list(ctx, c, kinds[name].in(namespace), r)
			mu.Lock()
			defer mu.Unlock()
			part.Workloads = append(part.Workloads, found...)
			if name == fleet.Rollout && err != nil && !errors.Is(err, contract.ErrUnreachable) {
				part.gaps = append(part.gaps, "Argo Rollouts were not read: "+err.Error())
				err = nil
			}
			return err
		}
	}
	lists := []func(context.Context) error{
		func(ctx context.Context) (err error) {
			part.Pods, err = c.pods(ctx, r, namespace)
			return err
		},
		func(ctx context.Context) (err error) {
			var bare bool
			part.SetOwners, bare, err = c.setOwners(ctx, r, namespace)
			if bare {
				return workloads(fleet.ReplicaSet)(ctx)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			part.budgets, err = list(ctx, c, budgets.in(namespace), always(fleet.ReduceBudget))
			return err
		},
		workloads(fleet.Deployment), workloads(fleet.StatefulSet), workloads(fleet.DaemonSet), workloads(fleet.Rollout),
	}
	return part, each(ctx, lists, func(ctx context.Context, run func(context.Context) error) error { return run(ctx) })
}

func (c *Client) pods(ctx context.Context, r *fleet.Reducer, namespace string) ([]*fleet.Pod, error) {
	reduce := unfinished(r)
	if r.Deep() {
		return list(ctx, c, pods.in(namespace), reduce)
	}
	return list(ctx, c, pods.in(namespace), func(p *fleet.LeanPod) (*fleet.Pod, bool) { return reduce(&p.Pod) })
}

func unfinished(r *fleet.Reducer) func(*corev1.Pod) (*fleet.Pod, bool) {
	return func(p *corev1.Pod) (*fleet.Pod, bool) {
		pod := r.Pod(p)
		return pod, pod != nil
	}
}

// setOwners reads ReplicaSets as metadata, since most are a Deployment's history. bare says that some are
// workloads in their own right, and have to be read in full.
func (c *Client) setOwners(ctx context.Context, r *fleet.Reducer, namespace string) (owners map[types.UID]types.UID, bare bool, err error) {
	items, err := list(ctx, c, replicaSets.in(namespace), func(set *metav1.PartialObjectMetadata) ([2]types.UID, bool) {
		if owner := r.Owner(set); owner.OwnsReplicaSets() {
			return [2]types.UID{set.UID, owner.UID}, true
		}
		bare = true
		return [2]types.UID{}, false
	})
	owners = lo.SliceToMap(items, func(pair [2]types.UID) (set, owner types.UID) { return pair[0], pair[1] })
	return owners, bare && err == nil, err
}

// Placement reads the claims of the namespaces and, if asked, the nodes.
func (c *Client) Placement(ctx context.Context, claimsIn []string, withNodes bool) (fleet.Placement, error) {
	p := fleet.Placement{Shareable: map[fleet.ObjectName]bool{}}
	var mu sync.Mutex
	err := each(ctx, claimsIn, func(ctx context.Context, namespace string) error {
		items, err := list(ctx, c, claims.in(namespace), func(claim *corev1.PersistentVolumeClaim) (fleet.ObjectName, bool) {
			return fleet.ObjectName{Namespace: claim.Namespace, Name: claim.Name}, fleet.Shareable(claim)
		})
		mu.Lock()
		defer mu.Unlock()
		for _, name := range items {
			p.Shareable[name] = true
		}
		return err
	})
	if !withNodes {
		return p, err
	}
	items, nodesErr := list(ctx, c, nodes.in(""), always(fleet.ReduceNode))
	p.Nodes = items
	return p, errors.Join(err, nodesErr)
}
