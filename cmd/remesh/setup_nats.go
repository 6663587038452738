package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/entry/natsqueue"
)

func (a *app) setupNATSCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "setup-nats",
		Short:   "Create the JetStream stream and consumer that run reads, unless they exist",
		Example: "  remesh setup-nats --nats-url nats://127.0.0.1:4222 --nats-stream REMESH --nats-consumer remesh",
		Args:    noArgs,
		PreRunE: a.preRun,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.settings.NatsURL == "" {
				return badInput(errors.New("no NATS server is named; set --nats-url, --nats-stream and --nats-consumer"))
			}
			queue, err := natsqueue.Open(a.settings.Events)
			if err != nil {
				return failure(err)
			}
			defer queue.Close()
			if err := queue.Setup(cmd.Context()); err != nil {
				return failure(err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Stream %s and consumer %s exist. Publish events to %s; summaries appear on %s.\n",
				a.settings.NatsStream, a.settings.NatsConsumer, queue.EventSubject(), queue.SummarySubject())
			return nil
		},
	}
}
