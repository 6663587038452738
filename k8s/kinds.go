package k8s

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// controller is a workload's record with what only a dry run and a patch need.
type controller struct {
	*fleet.Workload
	version  string
	template *corev1.PodTemplateSpec
	// claims names a StatefulSet's claim templates.
	claims []string
}

// kind knows how to read one kind of workload.
type kind struct {
	resource
	list   func(context.Context, *Client, query, *fleet.Reducer) ([]*fleet.Workload, error)
	get    func(context.Context, *Client, fleet.Ref, *fleet.Reducer) (*controller, error)
	mirror func(*Client, fleet.Ref, *fleet.Reducer, func()) *mirror[*controller]
}

var kinds = map[fleet.Kind]kind{
	fleet.Deployment: newKind(deployments, func(r *fleet.Reducer, d *appsv1.Deployment) controller {
		return controller{Workload: r.Deployment(d), template: &d.Spec.Template}
	}),
	fleet.StatefulSet: newKind(statefulSets, func(r *fleet.Reducer, s *appsv1.StatefulSet) controller {
		c := controller{Workload: r.StatefulSet(s), template: &s.Spec.Template}
		for _, claim := range s.Spec.VolumeClaimTemplates {
			c.claims = append(c.claims, claim.Name)
		}
		return c
	}),
	fleet.DaemonSet: newKind(daemonSets, func(r *fleet.Reducer, d *appsv1.DaemonSet) controller {
		return controller{Workload: r.DaemonSet(d), template: &d.Spec.Template}
	}),
	fleet.ReplicaSet: newKind(replicaSets, func(r *fleet.Reducer, s *appsv1.ReplicaSet) controller {
		return controller{Workload: r.ReplicaSet(s), template: &s.Spec.Template}
	}),
	fleet.Rollout: newKind(rollouts, func(r *fleet.Reducer, a *fleet.ArgoRollout) controller {
		return controller{Workload: r.Rollout(a), template: &a.Spec.Template}
	}),
}

func newKind[T any, P apiObject[T]](res resource, reduce func(*fleet.Reducer, *T) controller) kind {
	whole := func(r *fleet.Reducer, item *T) *controller {
		c := reduce(r, item)
		c.version = P(item).GetResourceVersion()
		return &c
	}
	return kind{
		resource: res,
		list: func(ctx context.Context, c *Client, q query, r *fleet.Reducer) ([]*fleet.Workload, error) {
			record := func(item *T) (*fleet.Workload, bool) {
				w := reduce(r, item).Workload
				return w, w.Kind != fleet.ReplicaSet || !w.Controller.OwnsReplicaSets()
			}
			if res == rollouts {
				return listOptional(ctx, c, q, record)
			}
			return list(ctx, c, q, record)
		},
		get: func(ctx context.Context, c *Client, ref fleet.Ref, r *fleet.Reducer) (*controller, error) {
			item, err := get[T](ctx, c, res.in(ref.Namespace), ref.Name)
			if item == nil {
				return nil, err
			}
			return whole(r, item), nil
		},
		mirror: func(c *Client, ref fleet.Ref, r *fleet.Reducer, changed func()) *mirror[*controller] {
			return newMirror[T, *controller, P](c, res.in(ref.Namespace).named(ref.Name), always(func(item *T) *controller { return whole(r, item) }), changed)
		},
	}
}

// lend gives a Rollout the template of the Deployment that it refers to.
func (c *controller) lend(to *controller) *controller {
	return &controller{Workload: to.Borrow(c.Workload), version: to.version, template: c.template}
}

// lender returns the Deployment whose template the workload uses, or nil.
func (c *Client) lender(ctx context.Context, w *fleet.Workload, r *fleet.Reducer) (*controller, error) {
	if w.TemplateFrom == "" {
		return nil, nil
	}
	return kinds[fleet.Deployment].get(ctx, c, fleet.Ref{Namespace: w.Namespace, Name: w.TemplateFrom}, r)
}
