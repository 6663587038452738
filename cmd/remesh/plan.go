package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

func (a *app) planCommand() *cobra.Command {
	var out output
	var from string
	var force bool
	cmd := &cobra.Command{
		Use:        "plan",
		SuggestFor: []string{"check", "diff", "status", "get", "list"},
		Short:      "Show what a pass would do, and change nothing",
		Long: "Show the meshes found, what would restart, and what is held back, with the cause and the way forward. " +
			"It stores nothing, takes no lock and never waits.",
		Example: `  # Everything, and then two sets of namespaces in full
  remesh plan
  remesh plan -n 'shop,team-*' -o wide

  # For a pull request or a job summary
  remesh plan -o markdown >> "$GITHUB_STEP_SUMMARY"

  # Without a cluster, from saved kubectl get output
  remesh plan --from cluster.json`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := badInput(errors.Join(a.load(cmd), out.check())); err != nil {
				return err
			}
			reader, err := a.reader(cmd, from)
			if err != nil {
				return err
			}
			summary, fault := reader.runner.Run(cmd.Context(), contract.Request{Trigger: timerTrigger(), DryRun: true, Force: force, Connected: reader.show})
			reader.hide()
			return cmp.Or(out.printPass(cmd.OutOrStdout(), summary, fault), passExit(summary, fault, out.strict))
		},
	}
	out.addFlags(cmd)
	addFrom(cmd, &from)
	addAllNamespaces(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "Plan to restart every meshed workload, stale or not.")
	return cmd
}
