package peers

import (
	"context"
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// NATSPassword is in the server's URL, so that tests can look for it in logs.
const NATSPassword = "nats-s3cret"

// NATS is a real nats-server with JetStream, and a client of it.
type NATS struct {
	jetstream.JetStream
	URL string
}

// NewNATS runs a server until the test ends.
func NewNATS(t testing.TB) NATS {
	t.Helper()
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
		Username: "remesh", Password: NATSPassword,
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(kube.Patience) {
		t.Fatal("nats-server did not start")
	}
	url := "nats://remesh:" + NATSPassword + "@" + s.Addr().String()
	conn, err := nats.Connect(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	return NATS{JetStream: js, URL: url}
}

// Send stores a message for remesh, with headers in pairs.
func (n NATS) Send(t testing.TB, body string, headers ...string) {
	t.Helper()
	message := nats.NewMsg("remesh.events")
	message.Data = []byte(body)
	for i := 0; i < len(headers); i += 2 {
		message.Header.Set(headers[i], headers[i+1])
	}
	if _, err := n.PublishMsg(t.Context(), message); err != nil {
		t.Fatal(err)
	}
}

// AwaitLag waits for a value of what KEDA scales on: the messages that are pending or unacknowledged.
func (n NATS) AwaitLag(t testing.TB, stream, consumer string, want int) {
	t.Helper()
	err := kube.Until(t.Context(), fmt.Sprint("a lag of ", want), func(ctx context.Context) error {
		c, err := n.Consumer(ctx, stream, consumer)
		if err != nil {
			return err
		}
		if lag := int(c.CachedInfo().NumPending) + c.CachedInfo().NumAckPending; lag != want {
			return fmt.Errorf("it is %d", lag)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
