package natsqueue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Setup creates the stream and the durable consumer, which KEDA needs to exist. What exists is left as it is.
func (q *Queue) Setup(ctx context.Context) error {
	stream, err := q.js.Stream(ctx, q.settings.NatsStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = q.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: q.settings.NatsStream, Description: "Events for remesh, and its summaries",
			Subjects: []string{q.EventSubject(), q.SummarySubject()},
			Storage:  jetstream.FileStorage, MaxAge: 7 * 24 * time.Hour, MaxBytes: 256 << 20,
		})
	}
	if err != nil {
		return fmt.Errorf("cannot create the stream %q (%w); check that JetStream has room, and that no other stream has its subjects",
			q.settings.NatsStream, err)
	}
	_, err = stream.Consumer(ctx, q.settings.NatsConsumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		// The filter keeps our own summaries out of the lag that KEDA watches.
		_, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: q.settings.NatsConsumer, FilterSubject: q.EventSubject(),
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: 30 * time.Second,
		})
	}
	if err != nil {
		return fmt.Errorf("cannot create the consumer %q (%w); check that the stream stores %s", q.settings.NatsConsumer, err, q.EventSubject())
	}
	return nil
}
