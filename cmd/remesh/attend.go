package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/pass"
	"github.com/remesh-dev/remesh/internal/report"
	"github.com/remesh-dev/remesh/internal/terminal"
	"github.com/remesh-dev/remesh/internal/words"
)

// errDeclined is an interruption, so that a queue keeps the event.
var errDeclined = &pass.Error{Fault: pass.Interrupted, Err: errors.New("nothing was restarted")}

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

func (at attendant) run(ctx context.Context, request pass.Request, runPass func(context.Context, pass.Request) (report.Summary, error)) (report.Summary, error) {
	declined := false
	if !at.options.yes && at.options.eventFile != "-" && terminal.Is(at.cmd.InOrStdin()) && terminal.Is(at.cmd.ErrOrStderr()) {
		request.Confirm = func(preview report.Summary) bool {
			declined = !at.confirm(ctx, preview)
			return !declined
		}
	}
	if at.board != nil {
		request.Progress = at.board.Tell
		request.Connected = func() { at.board.Show(ctx, "Reading the cluster, or waiting for the lock") }
		defer at.board.Hide()
	} else if at.options.isTable() {
		request.Progress = terminal.Lines(at.cmd.OutOrStdout())
	}
	if request.Progress != nil {
		tell := request.Progress
		request.Progress = func(p pass.Progress) {
			at.options.told = true
			tell(p)
		}
	}
	summary, fault := runPass(ctx, request)
	if declined && fault == nil {
		return summary, errDeclined
	}
	return summary, fault
}

func (at attendant) confirm(ctx context.Context, preview report.Summary) bool {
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
