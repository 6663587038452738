package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/dispatch"
	"github.com/remesh-dev/remesh/internal/pass"
	"github.com/remesh-dev/remesh/internal/report"
)

// runOptions holds the flags of remesh run.
type runOptions struct {
	output
	eventFile          string
	force, dryRun, yes bool
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run one pass",
		Long: "Run one pass. Its event comes from --event, from $K_EVENT_PATH/event, or from NATS; " +
			"with none of these it is a timer event.",
		Example: "  remesh run -n shop\n  remesh run --event upgrade.json --strict -o json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.run(cmd, &o) },
	}
	o.addFlags(cmd)
	cmd.Flags().StringVar(&o.eventFile, "event", "", "File with one CloudEvent as JSON; - is standard input.")
	cmd.Flags().BoolVar(&o.force, "force", false, "Restart every meshed workload, stale or not.")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Report what would restart, and change nothing.")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask before the first restart.")
	return cmd
}

func (a *app) run(cmd *cobra.Command, o *runOptions) (err error) {
	var result *dispatch.Result
	defer func() { writeTerminationMessage(a.settings.TerminationLog, result, err) }()
	if err := cmp.Or(a.load(cmd), badInput(o.check())); err != nil {
		return err
	}
	worker := dispatch.NewWorker(a.settings, a.log)
	runPass := worker.Run
	worker.Run = func(ctx context.Context, request pass.Request) (report.Summary, error) {
		request.Force = request.Force || o.force
		request.DryRun = request.DryRun || o.dryRun
		return runPass(ctx, request)
	}
	result, err = a.runEvent(cmd, worker, o)
	if result == nil {
		return err
	}
	printErr := o.print(cmd.OutOrStdout(), result.Summary)
	return cmp.Or(err, failure(printErr), passExit(result.Summary, result.Fault, o.strict))
}
