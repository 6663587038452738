package main

import (
	"fmt"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/logging"
	"github.com/remesh-dev/remesh/internal/settings"
)

// app is what every command shares. load fills in settings and log.
type app struct {
	flags               settings.Flags
	kubeconfig, context string

	settings settings.Settings
	log      zerolog.Logger
}

func newRoot() *cobra.Command {
	a := &app{flags: settings.Flags{}}
	root := &cobra.Command{
		Use:   "remesh",
		Short: "Restart the Linkerd and Istio workloads whose sidecars are stale",
		Long: "remesh finds the workloads whose proxies or certificates are stale, restarts only those, " +
			"checks the new pods, and says what is left.\n\nEach setting is a flag and a variable: --max-failures is REMESH_MAX_FAILURES. The flag wins.",
		SilenceUsage: true, SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "Kubeconfig file. Unset means $KUBECONFIG, ~/.kube/config or the pod's own account.")
	flags.StringVar(&a.context, "context", "", "Context of the kubeconfig to use.")
	addSettingFlags(flags, a.flags)
	root.AddCommand(
		a.planCommand(), a.runCommand(), a.serveCommand(), a.sendCommand(),
		a.pauseCommand(), a.resumeCommand(), a.setupNATSCommand(), a.webhookCommand(),
	)
	return root
}

// load reads the settings. On a fault, a.settings still holds those that were good.
func (a *app) load(cmd *cobra.Command) (err error) {
	a.settings, err = settings.Load(a.flags)
	a.settings.Kubeconfig, a.settings.Context = a.kubeconfig, a.context
	a.log = logging.New(cmd.ErrOrStderr(), a.settings.LogLevel)
	for _, warning := range a.settings.Warnings {
		a.log.Warn().Msg(warning)
	}
	return badInput(err)
}
