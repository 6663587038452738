package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/pass"
)

func (a *app) planCommand() *cobra.Command {
	var out output
	var force bool
	cmd := &cobra.Command{
		Use:     "plan",
		Short:   "Show what a pass would do, and change nothing",
		Example: "  remesh plan\n  remesh plan -n shop,team-* -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(a.load(cmd), badInput(out.check())); err != nil {
				return err
			}
			request := pass.Request{Trigger: timerTrigger(), DryRun: true, Force: force}
			summary, fault := pass.New(a.settings, a.log).Run(cmd.Context(), request)
			return cmp.Or(failure(out.print(cmd.OutOrStdout(), summary)), passExit(summary, fault, out.strict))
		},
	}
	out.addFlags(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "Plan to restart every meshed workload, stale or not.")
	return cmd
}
