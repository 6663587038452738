package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/engine/pass"
)

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "pause",
		Short:   "Let no more restarts begin, in any pass, until resume",
		Long:    "Set the stop switch, which every pass reads before each restart. Rollouts under way finish.",
		Example: "  remesh pause",
		Args:    noArgs,
		PreRunE: a.preRun,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.warnOfScope(cmd)
			if err := pass.Switch(cmd.Context(), a.settings, (*ledger.State).Pause); err != nil {
				return failure(err)
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Paused. Rollouts under way will finish, and none will begin until remesh resume.")
			return nil
		},
	}
}

func (a *app) resumeCommand() *cobra.Command {
	var dropForce bool
	cmd := &cobra.Command{
		Use:     "resume",
		Short:   "Lift the pause, and clear all failed restarts",
		Long:    "Lift the stop switch, and clear the failed restarts that count against --max-failures, so that the next pass tries them again.",
		Example: "  remesh resume\n  remesh resume --drop-force",
		Args:    noArgs,
		PreRunE: a.preRun,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.warnOfScope(cmd)
			cleared := 0
			err := pass.Switch(cmd.Context(), a.settings, func(state *ledger.State, _ time.Time) {
				cleared = state.Resume()
				if dropForce {
					state.DropForces()
				}
			})
			if err != nil {
				return failure(err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Resumed, and cleared %s. The next pass goes on.\n", words.Count(cleared, "failure"))
			return nil
		},
	}
	cmd.Flags().BoolVar(&dropForce, "drop-force", false, "Also forget the forcing events, so that no pass finishes their work.")
	return cmd
}

// warnOfScope does not refuse, since a habit of typing -n must not keep anyone from stopping a pass.
func (a *app) warnOfScope(cmd *cobra.Command) {
	for _, name := range []string{"namespaces", "exclude-namespaces", "namespace-selector", "selector"} {
		if cmd.Flags().Changed(name) {
			a.log.Warn().Msgf("--%s has no effect: %s acts on the whole cluster", name, cmd.Name())
		}
	}
}
