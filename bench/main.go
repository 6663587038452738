// Command bench measures remesh beside its baselines on the test bed, and prints medians and ratios.
// docs/benchmarks.md has the method and the figures.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type options struct {
	// pods holds the sizes of the planned cluster, in rising order.
	pods                 []int
	jqUpTo               int
	deployments, passes  int
	repeats, slowRepeats int
	// against is the path of another remesh binary, or empty.
	against string
}

var scenarios = map[string]func(context.Context, *lab) error{"plan": planning, "restart": restarting, "serve": serving, "go": goBenchmarks}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	chosen := flag.String("scenarios", "plan,restart,serve,go", "what to measure")
	sizes := flag.String("pods", "10000,50000", "plan: the cluster's sizes, rising, in multiples of 100")
	flag.IntVar(&o.jqUpTo, "jq-up-to", 10000, "plan: the largest size for kubectl with jq, which needs 4 GiB for 10,000 pods")
	flag.IntVar(&o.deployments, "deployments", 200, "restart: how many Deployments")
	flag.IntVar(&o.passes, "passes", 1000, "serve: how many passes")
	flag.IntVar(&o.repeats, "repeats", 5, "runs of each contender")
	flag.IntVar(&o.slowRepeats, "slow-repeats", 5, "the most runs of kubectl with jq and of the serial kubectl loop, which take minutes")
	flag.StringVar(&o.against, "against", "", "plan and restart: another remesh `binary`, such as the last release, that takes turns with this one")
	limit := flag.Duration("timeout", 2*time.Hour, "the longest that all may take")
	flag.Parse()
	for size := range strings.SplitSeq(*sizes, ",") {
		n, err := strconv.Atoi(size)
		if err != nil || n <= 0 || n%100 != 0 || len(o.pods) > 0 && n <= o.pods[len(o.pods)-1] {
			log.Fatalf("-pods %s: want rising multiples of 100", *sizes)
		}
		o.pods = append(o.pods, n)
	}
	if min(o.repeats, o.deployments, o.passes) < 1 {
		log.Fatal("-repeats, -deployments and -passes must be at least 1")
	}
	if err := run(o, strings.Split(*chosen, ","), *limit); err != nil {
		log.Fatal(err)
	}
}

func run(o options, chosen []string, limit time.Duration) error {
	for _, name := range chosen {
		if scenarios[name] == nil {
			return fmt.Errorf("no scenario %q; there are plan, restart, serve and go", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	dir, err := os.MkdirTemp("", "remesh-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	l := &lab{options: o, dir: dir, out: os.Stdout}
	if err := l.build(ctx); err != nil {
		return err
	}
	for _, name := range chosen {
		if err := scenarios[name](ctx, l); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
