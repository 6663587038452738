package main

import (
	"context"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/function"
	"github.com/remesh-dev/remesh/handlers"
)

// instance is what Knative Functions looks for.
type instance interface {
	Handle(context.Context, event.Event) (*event.Event, error)
	Stop(context.Context) error
}

func useFunction(ctx context.Context) {
	var construct func() *function.Function = function.New
	var f instance = construct()

	reply, err := f.Handle(ctx, newEvent("no-such-type", `{}`))
	equal(reply, nil)
	equal(err != nil, true)

	// A cluster that forbids everything fails the pass. Sending the event again would not help, so it is acknowledged.
	reply, err = f.Handle(ctx, newEvent("timer", `{"dryRun":true}`))
	must(err)
	equal(reply.Type(), handlers.FinishedType)
	var summary function.Summary
	must(reply.DataAs(&summary))
	equal(summary.Outcome, "failed")
	equal(summary.DryRun, true)
	equal(summary.Trigger, fullSummary().Trigger)

	reply, err = f.Handle(ctx, *reply)
	equal(reply, nil)
	must(err)

	must(f.Stop(ctx))
}
