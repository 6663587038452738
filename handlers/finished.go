package handlers

import (
	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

// FinishedType is the type of the event that carries a pass's summary.
const FinishedType = "dev.remesh.pass.finished"

// maxData leaves 4 KiB of the event's 64 to its attributes, all of which are bounded.
const maxData = 60 << 10

// Finished returns the event that carries the summary, cut to 64 KiB.
func Finished(summary contract.Summary) (event.Event, error) {
	e := event.New()
	e.SetType(FinishedType)
	e.SetSource("remesh")
	e.SetID(summary.PassID)
	e.SetTime(summary.FinishedAt)
	e.SetExtension("outcome", string(summary.Outcome))
	e.SetExtension("triggerid", cloudevent.Plain(summary.Trigger.ID))
	e.SetDataContentType(event.ApplicationJSON)
	data, err := contract.Fit(summary, maxData)
	e.DataEncoded = data
	return e, err
}
