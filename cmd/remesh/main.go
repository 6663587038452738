// Command remesh restarts the Linkerd and Istio workloads whose sidecars are stale.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

func main() { os.Exit(execute()) }

// execute runs the command line and returns the exit status.
func execute() int {
	// client-go logs what it also returns as an error, in a format of its own.
	klog.SetLogger(logr.Discard())
	if os.Getenv("GOGC") == "" {
		// A pass waits on the API server, so collecting more often costs little time, and a pod's memory is what is scarce.
		debug.SetGCPercent(35)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean stop; a second one ends the process.
	context.AfterFunc(ctx, stop)
	name, args := invocation(os.Args)
	root := newRoot(name)
	root.SetArgs(args)
	return explainExit(os.Stderr, root.ExecuteContext(ctx))
}
