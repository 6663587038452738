package main

import (
	"errors"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/output/logging"
)

// app is what every command shares. load fills in settings and log.
type app struct {
	flags               settings.Flags
	kubeconfig, context string

	settings settings.Settings
	log      zerolog.Logger
}

func newRoot(displayName string) *cobra.Command {
	// Help lists the commands in the order in which people need them.
	cobra.EnableCommandSorting = false
	a := &app{flags: settings.Flags{}}
	root := &cobra.Command{
		Use:   "remesh",
		Short: "Restart the Linkerd and Istio workloads whose sidecars are stale",
		Long: "remesh finds the workloads whose proxies or certificates are stale, restarts only those, " +
			"checks the new pods, and says what is left.\n\nEach setting is a flag and a variable: --max-failures is REMESH_MAX_FAILURES. The flag wins.",
		Example: `  # See what is stale, then restart it
  remesh plan
  remesh run

  # Ask about one workload
  remesh explain deploy/web -n shop`,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: displayName},
		Version:     thisBuild().String(), SilenceUsage: true, SilenceErrors: true, SuggestionsMinimumDistance: 2,
		Args: unknownCommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(flagMistake)
	flags := root.PersistentFlags()
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "Kubeconfig file. Unset means $KUBECONFIG, ~/.kube/config or the pod's own account.")
	flags.StringVar(&a.context, "context", "", "Context of the kubeconfig to use.")
	addSettingFlags(flags, a.flags)
	root.AddCommand(
		a.planCommand(), a.runCommand(), a.explainCommand(), a.pauseCommand(), a.resumeCommand(),
		a.serveCommand(), a.sendCommand(), a.setupNATSCommand(), a.webhookCommand(), versionCommand(),
	)
	root.SetGlobalNormalizationFunc(flagSpelling)
	a.addCompletions(root)
	tailorHelp(root)
	return root
}

// load reads the settings. On a fault, a.settings still holds those that were good.
func (a *app) load(cmd *cobra.Command) (err error) {
	if all, _ := cmd.Flags().GetBool("all-namespaces"); all {
		if cmd.Flags().Changed("namespaces") {
			return badInput(errors.New("-A and -n contradict each other; keep one of them"))
		}
		a.flags["NAMESPACES"] = "*"
	}
	a.settings, err = settings.Load(a.flags)
	a.settings.Kubeconfig = a.kubeconfig
	a.settings.Context = a.context
	a.log = logging.New(cmd.ErrOrStderr(), a.settings.LogLevel)
	for _, warning := range a.settings.Warnings {
		a.log.Warn().Msg(warning)
	}
	return badInput(err)
}

func (a *app) preRun(cmd *cobra.Command, _ []string) error { return a.load(cmd) }
