package main

import (
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/function"
	"github.com/remesh-dev/remesh/handlers"
)

func newEvent(eventType, data string) event.Event {
	e := event.New()
	e.SetType(eventType)
	e.SetSource("outside")
	e.SetID("7")
	e.SetTime(time.Date(2027, 1, 1, 9, 0, 0, 0, time.UTC))
	must(e.SetData(event.ApplicationJSON, []byte(data)))
	return e
}

// Inference gives an outside program values of types that it cannot import.
func zeroSettings[Settings, Request any](func(event.Event, Settings) (Request, error)) Settings {
	return *new(Settings)
}

func zeroArgument[T any](func(T)) T { return *new(T) }

func useHandlers() {
	useRequest()
	useFinished()
}

func useRequest() {
	anchor := strings.Repeat("ab", 32)
	e := newEvent("com.example.mesh-upgraded",
		`{"namespaces":["shop"],"mesh":"istio","version":"1.30.1","anchor":"`+anchor+`","dryRun":true,"force":true}`)
	settings := zeroSettings(handlers.Request)
	_, err := handlers.Request(e, settings)
	equal(err != nil, true)

	settings.AllowForce = true
	request, err := handlers.Request(e, settings)
	must(err)
	trigger := fullSummary().Trigger
	trigger.Type = "mesh-upgraded"
	equal(request.Trigger, trigger)
	instant(request.Time, "2027-01-01T09:00:00Z")
	equal[time.Time](request.Arrived, time.Time{})
	list(request.Namespaces, "shop")
	equal[string](request.Mesh, "istio")
	equal[string](request.Version, "1.30.1")
	equal[string](request.Anchor, anchor)
	equal[bool](request.DryRun, true)
	equal[bool](request.Force, true)

	var connected func() = request.Connected
	equal(connected == nil, true)
	var confirm func(function.Summary) bool = request.Confirm
	equal(confirm == nil, true)
	progress := zeroArgument(request.Progress)
	progress.Workload = fullSummary().Workloads[0]
	equal[string](progress.Waiting, "")
	equal[int](progress.Done, 0)
	equal[int](progress.Total, 0)
}

func useFinished() {
	// Only an untyped constant fits a type of the caller's own.
	type eventType string
	const finishedType eventType = handlers.FinishedType
	equal(finishedType, "dev.remesh.pass.finished")

	var finished func(function.Summary) (event.Event, error) = handlers.Finished
	e, err := finished(fullSummary())
	must(err)
	equal(e.Type(), handlers.FinishedType)
	equal(e.Source(), "remesh")
	equal(e.ID(), "pass-1")
	instant(e.Time(), "2027-01-01T10:05:00Z")
	equal(e.Extensions()["outcome"], "incomplete")
	equal(e.Extensions()["triggerid"], "7")
	var carried function.Summary
	must(e.DataAs(&carried))
	equal(carried.Counts, fullSummary().Counts)
}
