package natsqueue

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

// ErrEmpty is a queue with no message to give.
var ErrEmpty = errors.New("the queue is empty")

const (
	pullWait = time.Second
	// retryDelay keeps a lasting fault from running one pass after another.
	retryDelay = 10 * time.Second
)

// Message is kept in progress until Acknowledge, Retry or Terminate settles it.
type Message struct {
	queue *Queue
	msg   jetstream.Msg
	// release stops the signs of progress.
	release func()
}

// Pull takes one message from the durable consumer.
func (q *Queue) Pull(ctx context.Context) (*Message, error) {
	consumer, err := q.js.Consumer(ctx, q.settings.NatsStream, q.settings.NatsConsumer)
	if err != nil {
		return nil, q.explain(err)
	}
	batch, err := consumer.Fetch(1, jetstream.FetchMaxWait(pullWait))
	if err != nil {
		return nil, q.explain(err)
	}
	if msg, ok := <-batch.Messages(); ok {
		return &Message{queue: q, msg: msg, release: keepInProgress(msg, consumer.CachedInfo().Config.AckWait)}, nil
	}
	if err := batch.Error(); err != nil {
		return nil, q.explain(err)
	}
	return nil, ErrEmpty
}

func (q *Queue) explain(err error) error {
	where := fmt.Sprintf("consumer %q of stream %q", q.settings.NatsConsumer, q.settings.NatsStream)
	for _, mistake := range []error{
		jetstream.ErrStreamNotFound, jetstream.ErrConsumerNotFound, jetstream.ErrNotPullConsumer,
		jetstream.ErrInvalidStreamName, jetstream.ErrInvalidConsumerName,
	} {
		if errors.Is(err, mistake) {
			return contract.BadInput("cannot use %s (%w); correct the names, or create both with remesh setup-nats", where, err)
		}
	}
	return fmt.Errorf("cannot reach %s (%w); check that the server runs JetStream", where, err)
}

func keepInProgress(msg jetstream.Msg, ackWait time.Duration) (stop func()) {
	quit := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(max(ackWait/4, 10*time.Millisecond))
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				// If these are lost the message comes again, and its second pass finds nothing to do.
				_ = msg.InProgress()
			case <-quit:
				return
			}
		}
	}()
	return func() { close(quit); <-done }
}

// Event decodes the message: in binary mode if it has ce-specversion, and else as structured JSON.
func (m *Message) Event() (e event.Event, err error) {
	header := http.Header{}
	for name, values := range m.msg.Headers() {
		for _, value := range values {
			header.Add(name, value)
		}
	}
	switch {
	case len(m.msg.Data()) > cloudevent.MaxBytes:
		err = cloudevent.ErrTooLarge
	case cloudevent.IsBinary(header):
		e, err = cloudevent.Decode(header, m.msg.Data())
	default:
		e, err = cloudevent.Structured(m.msg.Data())
	}
	if err == nil {
		cloudevent.AttachTrace(&e, cloudevent.TraceIn(header))
	}
	return e, err
}

// Acknowledge tells the server that the event was handled.
func (m *Message) Acknowledge(ctx context.Context) error {
	return m.settle(ctx, "acknowledge", m.msg.Ack)
}

// Retry has the event delivered again after a pause.
func (m *Message) Retry(ctx context.Context) error {
	return m.settle(ctx, "hand back", func() error { return m.msg.NakWithDelay(retryDelay) })
}

// Terminate drops an event that can never succeed.
func (m *Message) Terminate(ctx context.Context) error {
	return m.settle(ctx, "terminate", m.msg.Term)
}

// settle waits until the server has the word, even after SIGTERM, since the process ends next.
func (m *Message) settle(ctx context.Context, verb string, send func() error) error {
	m.release()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	err := send()
	if err == nil {
		err = m.queue.conn.FlushWithContext(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot %s the NATS message (%w); it will be delivered again", verb, err)
	}
	return nil
}
