package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/bench/seed"
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// findStale prints the pods whose proxy is not the new one.
const findStale = `remesh-kubectl get pods -A -o json | jq -r --arg want ` + linkerd.NewVersion + ` '.items[].metadata
	| select(.namespace != "linkerd" and .annotations["linkerd.io/proxy-version"] != $want) | .namespace + "/" + .name'`

// planning times the search for stale pods, in a cluster that grows from each size to the next.
func planning(ctx context.Context, l *lab) error {
	s, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer s.Stop()
	s.Still()
	have := 0
	firstPerPod := 0.0
	for _, pods := range l.pods {
		if err := s.grow(ctx, have, pods); err != nil {
			return err
		}
		have = pods
		wall, err := s.comparePlans(ctx, pods)
		if err != nil {
			return err
		}
		if perPod := wall / float64(pods); firstPerPod == 0 {
			firstPerPod = perPod
		} else {
			fmt.Fprintf(l.out, "plan's time per pod is %.2fx that at %d pods\n", perPod/firstPerPod, l.pods[0])
		}
	}
	return nil
}

func (s *site) grow(ctx context.Context, from, to int) error {
	log.Printf("seeding %d pods", to)
	mesh := seed.Mesh{Version: linkerd.OldVersion, Anchors: s.mesh.Issuer().Root().PEM()}
	group, planting := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for n := from / seed.Pods; n < to/seed.Pods; n++ {
		group.Go(func() error { return s.Plant(planting, mesh.Namespace(n)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	return kube.Until(ctx, "the API server's cache to fill", func(ctx context.Context) error {
		cached, err := s.Client.CoreV1().Pods(seed.Name(to/seed.Pods-1)).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err == nil && len(cached.Items) < seed.Pods {
			err = fmt.Errorf("it has %d pods of the last namespace", len(cached.Items))
		}
		return err
	})
}

// comparePlans returns the median wall time of a plan over current pods.
func (s *site) comparePlans(ctx context.Context, pods int) (float64, error) {
	injects := func(version string) func(context.Context) error {
		return func(ctx context.Context) error {
			return s.mesh.SetValues(ctx, func(v *linkerd.Values) { v.Proxy.Image.Version = version })
		}
	}
	plan := func(name, version string, check func(contract.Counts) bool, flags ...string) *contender {
		args := append([]string{"remesh", "plan", "-o", "json"}, flags...)
		return &contender{name: name, args: args, runs: s.repeats, prepare: injects(version), check: summarises(check)}
	}
	floor := &contender{name: "floor", args: []string{"floor"}, runs: s.repeats, prepare: injects(linkerd.OldVersion)}
	current := plan("plan, all current", linkerd.OldVersion, func(c contract.Counts) bool { return c.Pods >= pods && c.Current == c.Workloads })
	stale := plan("plan, all stale", linkerd.NewVersion,
		func(c contract.Counts) bool { return c.Planned == pods/seed.Pods*seed.Deployments }, "--preflight", "off")
	narrow := plan("plan, one namespace", linkerd.OldVersion, func(c contract.Counts) bool { return c.Pods == seed.Pods }, "-n", seed.Name(0))
	jq := &contender{name: "kubectl | jq", args: shell(findStale), check: func(output []byte) error {
		if found := bytes.Count(output, []byte("\n")); found != pods {
			return fmt.Errorf("it found %d stale pods of %d", found, pods)
		}
		return nil
	}}
	if pods <= s.jqUpTo {
		jq.runs = s.slowRepeats
	}
	// One uncounted list warms the server.
	if _, _, err := s.measure(ctx, floor.args); err != nil {
		return 0, err
	}
	all := s.withOther(floor, current, stale, narrow, jq)
	if err := s.race(ctx, all...); err != nil {
		return 0, err
	}
	table(s.out, fmt.Sprintf("Finding the stale among %d pods", pods), "floor", floor.wall(), all...)
	fmt.Fprintf(s.out, "with all stale, plan takes %.2fx the memory\n", stale.peak()/current.peak())
	return current.wall(), nil
}
