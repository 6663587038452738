package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/remesh-dev/remesh/internal/output/render"
	"github.com/remesh-dev/remesh/internal/output/terminal"
)

// Every command takes every setting, so that one environment serves them all. Its help shows those that it reads.
var (
	clusterFlags = []string{"kubeconfig", "context", "state-namespace"}
	verdictFlags = slices.Concat(clusterFlags, []string{
		"namespaces", "exclude-namespaces", "namespace-selector", "selector", "max-failures", "window", "urgent", "allow", "method",
		"preflight", "deep", "probe", "issuer-secret", "readiness-gates",
	})
	planFlags = slices.Concat(verdictFlags, []string{"concurrency", "pass-timeout", "log-level"})
	passFlags = slices.Concat(planFlags, []string{"rollout-timeout", "ready-timeout", "trust-bundle", "allow-force", "event-types", "sink", "sink-token-file"})
	natsFlags = []string{"nats-url", "nats-stream", "nats-consumer", "nats-subject"}
	tlsFlags  = []string{"listen", "tls-cert-file", "tls-key-file"}

	shownFlags = map[string][]string{
		"plan": planFlags, "explain": verdictFlags, "pause": clusterFlags, "resume": clusterFlags, "setup-nats": natsFlags,
		"run":     slices.Concat(passFlags, natsFlags, []string{"termination-log"}),
		"serve":   slices.Concat(passFlags, tlsFlags, []string{"token", "token-file", "allowed-subjects", "token-audience", "auth"}),
		"send":    slices.Collect(maps.Keys(sendReads)),
		"webhook": slices.Concat(tlsFlags, []string{"kubeconfig", "context", "readiness-gates", "log-level"}),
	}
)

var exampleCommand = regexp.MustCompile(`(?m)^  remesh `)

// tailorHelp makes help fit the command, the screen and the name that remesh was called by.
func tailorHelp(root *cobra.Command) {
	template := strings.NewReplacer(
		".LocalFlags.FlagUsages", "flagUsages $ .LocalFlags", ".InheritedFlags.FlagUsages", "flagUsages $ .InheritedFlags",
		"Global Flags:", "Settings, each but --kubeconfig and --context also a REMESH_* variable:",
	)
	cobra.AddTemplateFunc("flagUsages", func(cmd *cobra.Command, flags *pflag.FlagSet) string {
		return flags.FlagUsagesWrapped(terminal.Style(cmd.OutOrStdout()).Width)
	})
	root.SetUsageTemplate(template.Replace(root.UsageTemplate()))
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		root.PersistentFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(shownFlags[cmd.Name()], flag.Name) })
		cmd.Example = exampleCommand.ReplaceAllString(cmd.Example, "  "+root.DisplayName()+" ")
		// The help of cobra's own commands is laid out already.
		if cmd == root || shownFlags[cmd.Name()] != nil {
			cmd.Long = wrapped(cmd.Long, terminal.Style(cmd.OutOrStdout()))
		}
		help(cmd, args)
	})
}

func wrapped(text string, style render.Style) string {
	p := render.Page{Style: style}
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		p.Heading(render.Plain, paragraph)
	}
	return strings.TrimSpace(p.String())
}
