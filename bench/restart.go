package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/testbed"
)

const (
	shop        = "shop"
	concurrency = 10
	readyAfter  = time.Second

	listNames  = `remesh-kubectl get deployments -n shop -o name`
	restartOne = `remesh-kubectl rollout restart -n shop $0 && remesh-kubectl rollout status -n shop $0`
)

// restarting times the restart of Deployments with two pods, which their controller replaces one after the other.
func restarting(ctx context.Context, l *lab) error {
	s, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer s.Stop()
	if err := s.stock(ctx, l.deployments); err != nil {
		return err
	}
	if err := s.Kubelet.SetRule(ctx, "start", testbed.In(shop), testbed.Behavior{StartDelay: readyAfter}); err != nil {
		return err
	}
	var alone []float64
	version := 100
	upgrade := func(ctx context.Context) error {
		took, err := s.rollAlone(ctx)
		alone = append(alone, took.Seconds())
		version++
		return errors.Join(err, s.forgetAttempts(ctx), s.mesh.Upgrade(ctx, fmt.Sprint("edge-26.9.", version)), s.Settle(ctx))
	}
	remesh := &contender{
		name: "remesh run", args: []string{"remesh", "run", "-o", "json", "--concurrency", fmt.Sprint(concurrency)}, runs: l.repeats, prepare: upgrade,
		check: summarises(func(c contract.Counts) bool { return c.Restarted == l.deployments }),
	}
	kubectl := func(name string, parallel, runs int) *contender {
		return &contender{name: name, args: shell(fmt.Sprintf("%s | xargs -n 1 -P %d sh -c '%s'", listNames, parallel, restartOne)), runs: runs, prepare: upgrade}
	}
	all := l.withOther(remesh, kubectl("xargs -P 10", concurrency, l.repeats), kubectl("kubectl loop", 1, l.slowRepeats))
	if err := s.race(ctx, all...); err != nil {
		return err
	}
	waves := 1 + (l.deployments-1+concurrency-1)/concurrency
	limit := float64(waves) * median(alone)
	table(l.out, fmt.Sprintf("Restarting %d Deployments; the limit is %d waves of %.2f s, or %.1f s", l.deployments, waves, median(alone), limit), "limit", limit, all...)
	s.itemize(remesh)
	return nil
}

func name(i int) string { return fmt.Sprintf("service-%03d", i) }

func (s *site) stock(ctx context.Context, deployments int) error {
	if err := s.Create(ctx, testbed.Namespace(shop, testbed.LinkerdEnabled())); err != nil {
		return err
	}
	// With a short history, the last run finds the cluster as large as the second did.
	history := testbed.Edit(func(d *appsv1.Deployment) { d.Spec.RevisionHistoryLimit = new(int32(1)) })
	for i := range deployments {
		if err := s.Create(ctx, testbed.Deployment(shop, name(i), testbed.Replicas(2), history)); err != nil {
			return err
		}
	}
	return s.Settle(ctx, shop)
}

// rollAlone times one rollout in a quiet cluster, from its patch until a watch shows it complete.
func (s *site) rollAlone(ctx context.Context) (time.Duration, error) {
	if err := s.Settle(ctx); err != nil {
		return 0, err
	}
	deployments := s.Client.AppsV1().Deployments(shop)
	began := time.Now()
	patch := fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{"alone":"%d"}}}}}`, began.UnixNano())
	patched, err := deployments.Patch(ctx, name(0), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	if err != nil {
		return 0, err
	}
	changes, err := deployments.Watch(ctx, metav1.SingleObject(patched.ObjectMeta))
	if err != nil {
		return 0, err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if d, ok := change.Object.(*appsv1.Deployment); ok && d.Status.ObservedGeneration >= patched.Generation &&
			d.Status.UpdatedReplicas == 2 && d.Status.Replicas == 2 && d.Status.AvailableReplicas == 2 {
			return time.Since(began), nil
		}
	}
	return 0, errors.New("the watch ended before the rollout")
}

// forgetAttempts lifts remesh's limit on a workload's restarts in one day.
func (s *site) forgetAttempts(ctx context.Context) error {
	patch := []byte(`{"metadata":{"annotations":{"remesh.dev/attempt":null}}}`)
	for i := range s.deployments {
		if _, err := s.Client.AppsV1().Deployments(shop).Patch(ctx, name(i), types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// itemize prints the last run's requests by sort. Polling would show as more than one read for each workload.
func (s *site) itemize(c *contender) {
	counts := map[string]int{}
	for _, request := range c.samples[len(c.samples)-1].requests {
		counts[request.Verb+" "+request.Resource]++
	}
	fmt.Fprintf(s.out, "%s makes %.2f requests for each workload; in its last run:\n", c.name, float64(c.requests())/float64(s.deployments))
	for _, sort := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(s.out, "%6d %s\n", counts[sort], sort)
	}
}
