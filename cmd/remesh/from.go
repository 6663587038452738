package main

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/dump"
	"github.com/remesh-dev/remesh/internal/pass"
	"github.com/remesh-dev/remesh/internal/report"
	"github.com/remesh-dev/remesh/internal/settings"
	"github.com/remesh-dev/remesh/internal/terminal"
)

func addFrom(cmd *cobra.Command, from *string) {
	cmd.Flags().StringVarP(from, "from", "f", "", "Read saved kubectl get output in place of a cluster: a `file`, a directory, or - for standard input.")
}

// reader returns the runner of a command that only reads. On a terminal it shows a sign of life until done is called.
func (a *app) reader(cmd *cobra.Command, from string) (runner *pass.Runner, done func(), err error) {
	offline, s := cmd.Flags().Changed("from"), a.settings
	switch {
	case offline && from == "":
		return nil, nil, badInput(errors.New("--from is empty; name a file, or leave the flag out to read the cluster"))
	case offline && (s.Deep || s.Preflight == settings.PreflightRequired):
		return nil, nil, badInput(errors.New("DEEP and PREFLIGHT=required need dry runs, which saved files cannot give; drop them, or drop --from"))
	case from == "-" && terminal.Is(cmd.InOrStdin()):
		return nil, nil, badInput(errors.New("--from - reads a pipe, and there is none; save the cluster with: " + dump.Command))
	}
	board := terminal.NewBoard(cmd.ErrOrStderr(), s.Concurrency)
	// In a pipeline other programs write to the same screen.
	if terminal.Draws(cmd.ErrOrStderr()) && terminal.Is(cmd.OutOrStdout()) && from != "-" {
		a.log = board.Log(a.log)
		board.Show(cmd.Context(), "Reading the cluster")
	}
	if !offline {
		return pass.New(s, a.log), board.Hide, nil
	}
	saved, err := readDump(cmd.Context(), from, cmd.InOrStdin())
	if err != nil {
		board.Hide()
		return nil, nil, err
	}
	s.Warnings = slices.Concat(s.Warnings, saved.Warnings)
	return pass.Offline(saved, s, a.log), board.Hide, nil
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
		return nil, &exitError{status: report.ExitFailed, cause: errors.New("interrupted before the dump was read")}
	}
}
