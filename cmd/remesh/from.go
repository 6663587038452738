package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/pass"
	"github.com/remesh-dev/remesh/internal/io/dump"
	"github.com/remesh-dev/remesh/internal/output/terminal"
)

func addFrom(cmd *cobra.Command, from *string) {
	cmd.Flags().StringVarP(from, "from", "f", "", "Read saved kubectl get output in place of a cluster: a `file`, a directory, or - for standard input.")
}

// reader is the runner of a command that only reads, with the sign of life that it gives on a terminal.
type reader struct {
	runner     *pass.Runner
	show, hide func()
}

func (a *app) reader(cmd *cobra.Command, from string) (reader, error) {
	r := reader{show: func() {}, hide: func() {}}
	s := a.settings
	// In a pipeline other programs write to the same screen.
	if terminal.Draws(cmd.ErrOrStderr()) && terminal.Is(cmd.OutOrStdout()) && from != "-" {
		board := terminal.NewBoard(cmd.ErrOrStderr(), s.Concurrency)
		a.log = board.Log(a.log)
		r.hide = board.Hide
		r.show = func() { board.Show(cmd.Context(), "Reading "+cmp.Or(from, "the cluster")) }
	}
	switch {
	case !cmd.Flags().Changed("from"):
		r.runner = pass.New(s, a.log)
		return r, nil
	case from == "":
		return r, badInput(errors.New("--from is empty; name a file, or leave the flag out to read the cluster"))
	case s.Deep || s.Preflight == settings.PreflightRequired:
		return r, badInput(errors.New("--deep and --preflight required need dry runs, which saved files cannot give; drop them, or drop --from"))
	case from == "-" && terminal.Is(cmd.InOrStdin()):
		return r, badInput(errors.New("--from - reads a pipe, and there is none; save the cluster with: " + dump.Command))
	}
	r.show()
	defer r.hide()
	saved, err := readDump(cmd.Context(), from, cmd.InOrStdin())
	if err != nil {
		return r, err
	}
	s.Warnings = slices.Concat(s.Warnings, saved.Warnings)
	r.runner = pass.Offline(saved, s, a.log)
	return r, nil
}

// readDump gives up at Ctrl-C, which a read from a pipe would not notice.
func readDump(ctx context.Context, path string, stdin io.Reader) (*dump.Cluster, error) {
	var saved *dump.Cluster
	read := make(chan error, 1)
	go func() {
		var err error
		saved, err = dump.Read(path, stdin)
		read <- err
	}()
	select {
	case err := <-read:
		return saved, badInput(err)
	case <-ctx.Done():
		return nil, &exitError{status: contract.ExitFailed, cause: errors.New("interrupted before the dump was read")}
	}
}
