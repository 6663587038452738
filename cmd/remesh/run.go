package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// runOptions holds the flags of remesh run.
type runOptions struct {
	output
	eventFile          string
	force, dryRun, yes bool
	// told is set once progress has been shown, which the summary then stands apart from.
	told bool
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:        "run",
		SuggestFor: []string{"apply", "restart"},
		Short:      "Restart what is stale, check the new pods, and say what is left",
		Long: "Run one pass. On a terminal it shows its plan and asks before the first restart. " +
			"Ctrl-C lets no more restarts begin, and the next pass goes on from there.\n\nIts event comes from --event, from $K_EVENT_PATH/event, or from NATS; " +
			"with none of these it is a timer event.",
		Example: `  # One namespace, and then all of them without the question
  remesh run -n shop
  remesh run --yes

  # In a pipeline, which should fail unless everything is current
  remesh run --event upgrade.json --strict -o json`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.run(cmd, &o) },
	}
	o.addFlags(cmd)
	addAllNamespaces(cmd)
	cmd.Flags().StringVar(&o.eventFile, "event", "", "File with one CloudEvent as JSON; - is standard input.")
	cmd.Flags().BoolVar(&o.force, "force", false, "Restart every meshed workload, stale or not.")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Report what would restart, and change nothing.")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask before the first restart.")
	return cmd
}

func (a *app) run(cmd *cobra.Command, o *runOptions) (err error) {
	var result *contract.PassResult
	defer func() { writeTerminationMessage(a.settings.TerminationLog, result, err) }()
	if err := badInput(errors.Join(a.load(cmd), o.check())); err != nil {
		return err
	}
	result, err = a.runEvent(cmd, a.attend(cmd, o))
	if result == nil {
		return err
	}
	return cmp.Or(err, o.conclude(cmd, result), passExit(result.Summary, result.Fault, o.strict))
}

func (o *runOptions) conclude(cmd *cobra.Command, result *contract.PassResult) error {
	switch {
	case !o.isTable():
	case errors.Is(result.Fault, errDeclined):
		// The plan is on the screen already.
		return nil
	case o.told:
		fmt.Fprintln(cmd.OutOrStdout())
	}
	return o.printPass(cmd.OutOrStdout(), result.Summary, result.Fault)
}
