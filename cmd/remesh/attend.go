package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/function"
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/output/terminal"
)

// errDeclined is an interruption, so that a queue keeps the event.
var errDeclined = &contract.PassError{Fault: contract.Interrupted, Err: errors.New("nothing was restarted")}

// attendant keeps whoever started a pass informed, as far as their terminal allows.
type attendant struct {
	cmd     *cobra.Command
	options *runOptions
	// board is nil where there is no terminal to draw on.
	board *terminal.Board
}

// attend also routes the log above the bar, so it comes before the log is handed out.
func (a *app) attend(cmd *cobra.Command, o *runOptions) attendant {
	at := attendant{cmd: cmd, options: o}
	// A table in a pipe gets plain lines, which would reach the same screen behind the bar's back.
	if terminal.Draws(cmd.ErrOrStderr()) && (terminal.Is(cmd.OutOrStdout()) || !o.isTable()) {
		at.board = terminal.NewBoard(cmd.ErrOrStderr(), a.settings.Concurrency)
		a.log = at.board.Log(a.log)
	}
	return at
}

// run adds the flags, the question and the progress display to the request, and has f run its pass.
func (at attendant) run(f *function.Function, request contract.Request) *contract.PassResult {
	ctx := at.cmd.Context()
	request.Force = request.Force || at.options.force
	request.DryRun = request.DryRun || at.options.dryRun
	declined := false
	if !at.options.yes && at.options.eventFile != "-" && terminal.Is(at.cmd.InOrStdin()) && terminal.Is(at.cmd.ErrOrStderr()) {
		request.Confirm = func(preview contract.Summary) bool {
			declined = !at.confirm(ctx, preview)
			return !declined
		}
	}
	if at.board != nil {
		request.Progress = at.board.Tell
		request.Connected = func() { at.board.Show(ctx, "Reading the cluster, or waiting for the lock") }
		request.Ended = at.board.Hide
	} else if at.options.isTable() {
		request.Progress = terminal.Lines(at.cmd.OutOrStdout())
	}
	if request.Progress != nil {
		tell := request.Progress
		request.Progress = func(p contract.Progress) {
			at.options.told = true
			tell(p)
		}
	}
	result := f.Run(ctx, request)
	if declined && result.Fault == nil {
		result.Fault = errDeclined
	}
	return &result
}

func (at attendant) confirm(ctx context.Context, preview contract.Summary) bool {
	if at.board != nil {
		at.board.Hide()
	}
	screen := at.cmd.ErrOrStderr()
	if at.options.layout(screen).Table(screen, preview) != nil {
		return false
	}
	fmt.Fprintln(screen)
	agreed := terminal.Ask(ctx, at.cmd.InOrStdin(), screen, fmt.Sprintf("Restart %s?", words.Count(preview.Counts.Planned, "workload")))
	if agreed && at.board != nil {
		if f := preview.Forecast; f != nil {
			at.board.Expect(time.Duration(f.Seconds) * time.Second)
		}
		at.board.Show(ctx, "Looking again, or waiting for the lock")
	}
	return agreed
}
