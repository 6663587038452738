package testbed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
)

// Borrow waits for an empty cluster from the Pool at a socket. GiveBack or Stop ends the loan.
func Borrow(ctx context.Context, socket string) (*Cluster, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, fmt.Errorf("reach the pool of clusters: %w", err)
	}
	l := &loan{conn: conn, replies: json.NewDecoder(conn)}
	first, err := l.await(ctx)
	if err != nil {
		l.stop()
		return nil, fmt.Errorf("borrow a cluster: %w", err)
	}
	l.lent = first.Address
	c, err := attach(ctx, l)
	if err != nil {
		l.stop()
	}
	return c, err
}

// GiveBack empties a cluster from Borrow, for the next borrower.
func (c *Cluster) GiveBack(ctx context.Context) error {
	c.detach()
	defer c.servers.stop()
	return c.servers.(*loan).ask(ctx, returnRequest)
}

// loan is servers that a Pool runs.
type loan struct {
	conn    net.Conn
	replies *json.Decoder
	lent    address
}

func (l *loan) address() address { return l.lent }

func (l *loan) restartAPIServer(ctx context.Context) error { return l.ask(ctx, restartRequest) }

func (l *loan) empty(ctx context.Context) error { return l.ask(ctx, emptyRequest) }

// stop hangs up, at which the pool stops servers that were not given back.
func (l *loan) stop() { _ = l.conn.Close() }

func (l *loan) ask(ctx context.Context, asked request) error {
	err := json.NewEncoder(l.conn).Encode(asked)
	if err == nil {
		_, err = l.await(ctx)
	}
	if err != nil {
		return fmt.Errorf("ask the pool to %s: %w", asked, err)
	}
	return nil
}

func (l *loan) await(ctx context.Context) (reply, error) {
	stopWatching := context.AfterFunc(ctx, l.stop)
	defer stopWatching()
	var got reply
	if err := l.replies.Decode(&got); err != nil {
		return got, errors.Join(context.Cause(ctx), err)
	}
	if got.Error != "" {
		return got, errors.New(got.Error)
	}
	return got, nil
}
