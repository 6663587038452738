package main

import (
	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/function"
	"github.com/remesh-dev/remesh/internal/entry/access"
	"github.com/remesh-dev/remesh/internal/entry/server"
	"github.com/remesh-dev/remesh/internal/output/metrics"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run a pass for each CloudEvent that is posted",
		Long: "Take CloudEvents on POST /, and serve /healthz, /readyz and /metrics. " +
			"Without credentials or --auth none it listens on loopback only, and not at all inside a cluster.",
		Example: "  remesh serve\n  remesh serve --token-file /etc/remesh/token --sink http://broker.example/",
		Args:    noArgs,
		PreRunE: a.preRun,
		RunE:    a.serve,
	}
}

func (a *app) serve(cmd *cobra.Command, _ []string) error {
	guard, err := access.NewGuard(a.settings.Events, access.ClusterReview(a.kubeconfig, a.context))
	if err != nil {
		return badInput(err)
	}
	listener, err := server.Listen(a.settings.Events)
	if err != nil {
		return badInput(err)
	}
	s := &server.Server{Settings: a.settings, Guard: guard, Log: a.log}
	s.Metrics = metrics.New(func() int { return s.Function.Senders() })
	s.Function = function.With(function.Config{Settings: a.settings, Log: a.log, Observe: s.Metrics.Observe})
	return failure(s.Serve(cmd.Context(), listener))
}
