// Command share runs a command, such as go test ./..., whose tests all borrow from one pool of control planes.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/remesh-dev/remesh/test/testbed"
)

func main() {
	clusters := flag.Int("clusters", 6, "the most control planes to run; each takes about 700 MiB")
	flag.Parse()
	if err := run(*clusters, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "share:", err)
		os.Exit(1)
	}
}

func run(clusters int, command []string) error {
	if clusters < 1 || len(command) == 0 {
		return errors.New("give a command to run, and allow at least one cluster")
	}
	// The pool outlives the command, so that a signal leaves none of its files behind.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	pool, err := testbed.NewPool(clusters)
	if err != nil {
		return err
	}
	defer pool.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), testbed.PoolVariable+"="+pool.Socket)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			_ = cmd.Process.Signal(received)
		}
	}()
	return cmd.Wait()
}
