package argo

import (
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Controller serves every Rollout of a cluster.
type Controller struct {
	client   kubernetes.Interface
	rollouts dynamic.NamespaceableResourceInterface
	changed  chan struct{}
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// Start runs a controller until Close. The Rollout CRD must be installed.
func Start(ctx context.Context, client kubernetes.Interface, dynamic dynamic.Interface) *Controller {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c := &Controller{client: client, rollouts: dynamic.Resource(Rollouts), changed: make(chan struct{}, 1), cancel: cancel}
	apps := client.AppsV1()
	c.running.Go(func() { kube.Follow(ctx, c.rollouts, func(*unstructured.Unstructured, bool) { c.wake() }) })
	c.running.Go(func() {
		kube.Follow(ctx, apps.ReplicaSets(metav1.NamespaceAll), func(*appsv1.ReplicaSet, bool) { c.wake() })
	})
	c.running.Go(func() {
		kube.Follow(ctx, apps.Deployments(metav1.NamespaceAll), func(*appsv1.Deployment, bool) { c.wake() })
	})
	c.running.Go(func() { c.run(ctx) })
	return c
}

// Close stops the controller.
func (c *Controller) Close() {
	c.cancel()
	c.running.Wait()
}

func (c *Controller) wake() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *Controller) run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.changed:
		case <-retry:
		}
		if !c.reconcileAll(ctx) {
			// Nothing that is watched tells when a budget allows an eviction, or restartAt comes.
			retry = time.After(200 * time.Millisecond)
		}
	}
}

// reconcileAll reports whether there is nothing left to do until something changes.
func (c *Controller) reconcileAll(ctx context.Context) (atRest bool) {
	list, err := c.rollouts.List(ctx, metav1.ListOptions{})
	if err != nil {
		return false
	}
	atRest = true
	for i := range list.Items {
		r, err := decode(&list.Items[i])
		if err != nil || c.reconcile(ctx, r) != nil || restartPending(r) {
			atRest = false
		}
	}
	return atRest
}
