package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/dispatch"
	"github.com/remesh-dev/remesh/internal/pass"
	"github.com/remesh-dev/remesh/internal/report"
	"github.com/remesh-dev/remesh/internal/settings"
	"github.com/remesh-dev/remesh/internal/transport/eventfile"
	"github.com/remesh-dev/remesh/internal/transport/natsqueue"
)

// cliSource is the source of the events that the command line makes up.
const cliSource = "remesh-cli"

func timerTrigger() report.Trigger {
	return report.Trigger{Type: settings.Timer, Source: cliSource, ID: uuid.NewString()}
}

// runEvent finds run's event and has the worker do its pass. The result is nil if no pass ran.
// An error has its exit status, which comes before that of the pass's outcome.
func (a *app) runEvent(cmd *cobra.Command, worker dispatch.Worker, o *runOptions) (result *dispatch.Result, err error) {
	switch path := cmp.Or(o.eventFile, eventfile.FromJobSink()); {
	case o.eventFile == "" && cmd.Flags().Changed("event"):
		return nil, badInput(errors.New("--event is empty; name a file, or leave the flag out to run a timer pass"))
	case path != "":
		result, err = a.runFile(cmd, worker, path)
	case a.settings.NatsURL != "" && o.dryRun:
		return nil, badInput(errors.New("--dry-run would use up an event from NATS without acting on it; use remesh plan"))
	case a.settings.NatsURL != "":
		result, err = a.runQueued(cmd.Context(), worker)
	default:
		result = new(worker.Do(cmd.Context(), dispatch.Order{Request: pass.Request{Trigger: timerTrigger()}}))
	}
	if errors.Is(err, dispatch.ErrOwnSummary) || errors.Is(err, natsqueue.ErrEmpty) {
		a.log.Info().Msg(err.Error())
		return nil, nil
	}
	if err == nil && result.Undelivered != nil && !result.Is(pass.Misconfigured) {
		err = errors.Join(result.Fault, result.Undelivered)
		return result, &exitError{status: report.ExitFailed, cause: err}
	}
	return result, failure(err)
}

func (a *app) runFile(cmd *cobra.Command, worker dispatch.Worker, path string) (*dispatch.Result, error) {
	e, err := eventfile.Read(cmd.Context(), path, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	order, err := dispatch.Accept(e, a.settings)
	if err != nil {
		return nil, err
	}
	result := worker.Do(cmd.Context(), order)
	// A JobSink's only acknowledgement is the exit status, and 0 would keep the Job from being retried.
	if result.Is(pass.Interrupted) && path == eventfile.FromJobSink() {
		return &result, fmt.Errorf("%w; the Job's next pod will go on", result.Fault)
	}
	return &result, nil
}

// runQueued acknowledges last, so that a death at any earlier moment leaves the event in the queue.
func (a *app) runQueued(ctx context.Context, worker dispatch.Worker) (*dispatch.Result, error) {
	queue, err := natsqueue.Open(a.settings.Events)
	if err != nil {
		return nil, err
	}
	defer queue.Close()
	message, err := queue.Pull(ctx)
	if err != nil {
		return nil, err
	}
	order, err := a.acceptMessage(message)
	if errors.Is(err, dispatch.ErrOwnSummary) {
		return nil, cmp.Or(message.Acknowledge(ctx), err)
	}
	if err != nil {
		return nil, cmp.Or(message.Terminate(ctx), fmt.Errorf("a message was dropped from the queue: %w", err))
	}
	if worker.Deliver == nil {
		worker.Deliver = queue.Publish
	}
	result := worker.Do(ctx, order)
	if result.Refusal() != nil || result.Is(pass.Misconfigured) {
		return &result, message.Retry(ctx)
	}
	return &result, message.Acknowledge(ctx)
}

func (a *app) acceptMessage(message *natsqueue.Message) (dispatch.Order, error) {
	e, err := message.Event()
	if err != nil {
		return dispatch.Order{}, err
	}
	return dispatch.Accept(e, a.settings)
}
