package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/function"
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/entry/natsqueue"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

// cliSource is the source of the events that the command line makes up.
const cliSource = "remesh-cli"

func timerTrigger() contract.Trigger {
	return contract.Trigger{Type: settings.Timer, Source: cliSource, ID: uuid.NewString()}
}

// runEvent finds run's event and runs its pass. The result is nil if no pass ran.
// An error has its exit status, which comes before that of the pass's outcome.
func (a *app) runEvent(cmd *cobra.Command, at attendant) (result *contract.PassResult, err error) {
	o := at.options
	config := function.Config{Settings: a.settings, Log: a.log}
	switch path := cmp.Or(o.eventFile, cloudevent.JobSinkPath()); {
	case o.eventFile == "" && cmd.Flags().Changed("event"):
		return nil, badInput(errors.New("--event is empty; name a file, or leave the flag out to run a timer pass"))
	case path != "":
		result, err = at.runFile(function.With(config), path)
	case a.settings.NatsURL != "" && o.dryRun:
		return nil, badInput(errors.New("--dry-run would use up an event from NATS without acting on it; use remesh plan"))
	case a.settings.NatsURL != "":
		result, err = at.runQueued(config)
	default:
		result = at.run(function.With(config), contract.Request{Trigger: timerTrigger()})
	}
	if errors.Is(err, contract.ErrOwnSummary) || errors.Is(err, natsqueue.ErrEmpty) {
		a.log.Info().Msg(err.Error())
		return nil, nil
	}
	if err == nil && result.Undelivered != nil && !result.Is(contract.Misconfigured) {
		err = errors.Join(result.Fault, result.Undelivered)
		return result, &exitError{status: contract.ExitFailed, cause: err}
	}
	return result, failure(err)
}

func (at attendant) runFile(f *function.Function, path string) (*contract.PassResult, error) {
	e, err := cloudevent.ReadFile(at.cmd.Context(), path, at.cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	request, err := f.Accept(e)
	if err != nil {
		return nil, err
	}
	result := at.run(f, request)
	// A JobSink's only acknowledgement is the exit status, and 0 would keep the Job from being retried.
	if result.Is(contract.Interrupted) && path == cloudevent.JobSinkPath() {
		return result, fmt.Errorf("%w; the Job's next pod will go on", result.Fault)
	}
	return result, nil
}

// runQueued acknowledges last, so that a death at any earlier moment leaves the event in the queue.
func (at attendant) runQueued(config function.Config) (*contract.PassResult, error) {
	ctx := at.cmd.Context()
	queue, err := natsqueue.Open(config.Settings.Events)
	if err != nil {
		return nil, err
	}
	defer queue.Close()
	message, err := queue.Pull(ctx)
	if err != nil {
		return nil, err
	}
	if config.Settings.Sink == "" {
		config.Deliver = queue.Publish
	}
	f := function.With(config)
	request, err := acceptMessage(f, message)
	if errors.Is(err, contract.ErrOwnSummary) {
		return nil, cmp.Or(message.Acknowledge(ctx), err)
	}
	if err != nil {
		return nil, cmp.Or(message.Terminate(ctx), fmt.Errorf("a message was dropped from the queue: %w", err))
	}
	result := at.run(f, request)
	if result.Refusal() != nil || result.Is(contract.Misconfigured) {
		return result, message.Retry(ctx)
	}
	return result, message.Acknowledge(ctx)
}

func acceptMessage(f *function.Function, message *natsqueue.Message) (contract.Request, error) {
	e, err := message.Event()
	if err != nil {
		return contract.Request{}, err
	}
	return f.Accept(e)
}
