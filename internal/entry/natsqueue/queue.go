// Package natsqueue takes events from NATS JetStream, one at a time, and publishes summaries there.
package natsqueue

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

// callTimeout bounds each exchange with the server.
const callTimeout = 10 * time.Second

// Queue is a connection to the configured stream.
type Queue struct {
	settings settings.Events
	conn     *nats.Conn
	js       jetstream.JetStream
}

// Open connects. The connection then mends itself for as long as a pass lasts.
func Open(s settings.Events) (*Queue, error) {
	conn, err := nats.Connect(s.NatsURL, nats.Name("remesh"), nats.Timeout(callTimeout), nats.MaxReconnects(-1))
	// This error quotes the URL, which can hold a password.
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, contract.BadInput("REMESH_NATS_URL is not an address; write it like nats://nats.example:4222")
	}
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, contract.BadInput("the NATS server refused the credentials; put a user and password, or a token, in REMESH_NATS_URL")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS (%w); check REMESH_NATS_URL", err)
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(callTimeout))
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("open JetStream: %w", err)
	}
	return &Queue{settings: s, conn: conn, js: js}, nil
}

// Close ends the connection. A message that was not settled is delivered again.
func (q *Queue) Close() { q.conn.Close() }

// EventSubject is where senders publish events.
func (q *Queue) EventSubject() string { return q.settings.NatsSubject + ".events" }

// SummarySubject is where summaries are published.
func (q *Queue) SummarySubject() string { return q.settings.NatsSubject + ".summaries" }

// Publish sends a summary event in binary mode. Where a stream stores the subject, it waits for that to confirm.
func (q *Queue) Publish(ctx context.Context, e event.Event) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	message := nats.NewMsg(q.SummarySubject())
	message.Data = e.Data()
	// NATS headers are case-sensitive, and the binding spells them in lower case.
	for name, values := range cloudevent.Headers(e) {
		message.Header[strings.ToLower(name)] = values
	}
	_, err := q.js.StreamNameBySubject(ctx, message.Subject)
	switch {
	case err == nil:
		_, err = q.js.PublishMsg(ctx, message, jetstream.WithMsgID(e.ID()))
	case errors.Is(err, jetstream.ErrStreamNotFound):
		err = errors.Join(q.conn.PublishMsg(message), q.conn.FlushWithContext(ctx))
	}
	if err != nil {
		return fmt.Errorf("NATS did not take the summary on %s: %w; check the server and the stream's limits", message.Subject, err)
	}
	return nil
}
