package natsqueue

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// leasedMessage is a message that the server would deliver again once its timer fires.
type leasedMessage struct {
	jetstream.Msg
	ackWait    time.Duration
	redelivery *time.Timer
}

func (m leasedMessage) InProgress() error {
	m.redelivery.Reset(m.ackWait)
	return nil
}

func TestAMessageIsKeptInProgressUntilItIsReleased(t *testing.T) {
	for _, ackWait := range []time.Duration{time.Second, 30 * time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			var redelivered atomic.Bool
			message := leasedMessage{ackWait: ackWait, redelivery: time.AfterFunc(ackWait, func() { redelivered.Store(true) })}

			release := keepInProgress(message, ackWait)
			time.Sleep(10 * ackWait)
			release()
			if redelivered.Load() {
				t.Errorf("with an AckWait of %s, the message came again during its pass", ackWait)
			}
			time.Sleep(2 * ackWait)
			if !redelivered.Load() {
				t.Errorf("with an AckWait of %s, the message was kept after its release", ackWait)
			}
		})
	}
}
