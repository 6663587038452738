// Command demo shows remesh at work on the test bed: make demo, and make playground.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	binary := flag.String("remesh", "bin/remesh", "the binary to show")
	manifests := flag.String("base", "deploy/base", "the manifests of its account")
	playground := flag.Bool("playground", false, "leave the cluster up, with stale workloads, until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *binary, *manifests, *playground)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary, manifests string, playground bool) error {
	say("Starting a cluster on 127.0.0.1.",
		"Real: etcd, kube-apiserver, kube-controller-manager, kube-scheduler, and the remesh binary with its shipped rights.",
		"Simulated: the kubelet, Linkerd's and Istio's injectors, and the proxies. No container runs.")
	s, err := openShop(ctx, binary, manifests)
	if err != nil {
		return err
	}
	defer func() {
		s.cluster.Stop()
		say("The cluster is stopped and removed.")
	}()
	if err := s.upgrade(ctx); err != nil {
		return err
	}
	if playground {
		say("The playground is up until Ctrl-C. In another terminal:",
			"export KUBECONFIG="+s.cluster.Kubeconfig(), binary+" plan", binary+" run", s.cluster.Kubectl+" get pods -A")
		<-ctx.Done()
		return nil
	}
	if err := s.showUpgrade(ctx); err != nil {
		return err
	}
	return s.showRotation(ctx)
}

// say prints a heading with its lines.
func say(heading string, lines ...string) {
	fmt.Printf("\n==> %s\n", heading)
	for _, line := range lines {
		fmt.Println("    " + line)
	}
}
