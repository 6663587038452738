package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// PoolVariable is the environment variable that names the socket of a Pool.
const PoolVariable = "TESTBED_POOL"

// Pool lends control planes to the tests of any process, since starting one costs more CPU than most
// tests do. A loan is one connection to its socket. A control plane starts only when all others are lent.
type Pool struct {
	// Socket is the value for PoolVariable.
	Socket string

	listener net.Listener
	cancel   context.CancelFunc
	serving  sync.WaitGroup
	// slots holds one token for each loan.
	slots chan struct{}

	mu   sync.Mutex
	idle []*ownServers
}

// request is what a borrower asks of the pool.
type request string

const (
	restartRequest request = "restart the API server"
	emptyRequest   request = "empty the cluster"
	returnRequest  request = "take the cluster back"
)

// reply answers a request. The first one of a loan is unasked, and holds the address.
type reply struct {
	Address address `json:",omitzero"`
	Error   string  `json:",omitempty"`
}

func replyWith(err error) reply {
	if err != nil {
		return reply{Error: err.Error()}
	}
	return reply{}
}

// pooled gives each program one thread. Several clusters share the cores, and waking idle threads would
// take a seventh of their CPU time.
var pooled = Options{Env: []string{"GOMAXPROCS=1"}}

// NewPool lends up to size control planes at a time, until Close.
func NewPool(size int) (*Pool, error) {
	// Only this user can enter the directory, and so get the clusters' credentials.
	dir, err := os.MkdirTemp("", "remesh-pool-")
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Pool{Socket: socket, listener: listener, cancel: cancel, slots: make(chan struct{}, size)}
	p.serving.Go(func() { p.accept(ctx) })
	return p, nil
}

// Close stops every control plane, lent or not.
func (p *Pool) Close() {
	p.cancel()
	_ = p.listener.Close()
	p.serving.Wait()
	for _, s := range p.idle {
		s.stop()
	}
	_ = os.RemoveAll(filepath.Dir(p.Socket))
}

func (p *Pool) accept(ctx context.Context) {
	for {
		conn, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.serving.Go(func() { p.lend(ctx, conn) })
	}
}

func (p *Pool) lend(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stopWatching()
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return
	}
	replies := json.NewEncoder(conn)
	s, err := p.take(ctx)
	if err != nil {
		_ = replies.Encode(replyWith(err))
		return
	}
	// A borrower that has gone shows in the next read.
	_ = replies.Encode(reply{Address: s.address()})
	requests := json.NewDecoder(conn)
	for {
		var asked request
		if err := requests.Decode(&asked); err != nil {
			// Programs that a dead test left running could go on writing to this cluster.
			s.stop()
			return
		}
		err := carryOut(ctx, s, asked)
		if asked == returnRequest && err == nil {
			p.keep(s)
			_ = replies.Encode(reply{})
			return
		}
		_ = replies.Encode(replyWith(err))
	}
}

func carryOut(ctx context.Context, s servers, asked request) error {
	ctx, cancel := context.WithTimeout(ctx, kube.Patience)
	defer cancel()
	switch asked {
	case restartRequest:
		return s.restartAPIServer(ctx)
	case emptyRequest, returnRequest:
		return s.empty(ctx)
	}
	return fmt.Errorf("the pool cannot %s", asked)
}

func (p *Pool) take(ctx context.Context) (*ownServers, error) {
	p.mu.Lock()
	if len(p.idle) == 0 {
		p.mu.Unlock()
		return startServers(ctx, pooled)
	}
	defer p.mu.Unlock()
	s := p.idle[0]
	p.idle = p.idle[1:]
	return s, nil
}

func (p *Pool) keep(s *ownServers) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}
