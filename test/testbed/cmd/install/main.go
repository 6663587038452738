// Command install makes sure that the test bed's programs are present, and prints their directory.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/remesh-dev/remesh/test/testbed/binaries"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "install the test bed:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	paths, err := binaries.Install(ctx, os.Stderr)
	if err != nil {
		return err
	}
	fmt.Println(filepath.Dir(paths.APIServer))
	return nil
}
