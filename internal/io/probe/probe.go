// Package probe reads the certificates of running proxies.
package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

const (
	// Parallelism is how many proxies are probed at once.
	Parallelism = 32
	timeout     = 3 * time.Second
	// giveUpAfter ends the probing when not one proxy has answered.
	giveUpAfter = 7 * time.Second
	// silentLimit is how many probes may time out in a namespace where none has answered, before its other pods are left out.
	silentLimit = 16
)

// Dial connects to a port of a pod. The connection may end with the context.
type Dial func(ctx context.Context, p *fleet.Pod, port int32) (net.Conn, error)

// Direct dials the pod's IP.
func Direct(ctx context.Context, p *fleet.Pod, port int32) (net.Conn, error) {
	if net.ParseIP(p.IP) == nil {
		return nil, errors.New("the pod has no IP")
	}
	return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", net.JoinHostPort(p.IP, strconv.Itoa(int(port))))
}

// Prober probes for one pass, and remembers the answers. A nil Prober probes nothing.
type Prober struct {
	dial Dial
	now  func() time.Time

	mu       sync.Mutex
	results  map[types.UID]result
	issuers  map[string]*trust.Issuer
	answered map[string]bool
	silent   map[string]int
	// failure is the first error, and gaveUp says that nothing more is tried.
	failure error
	gaveUp  bool
}

type result struct {
	leaf *trust.Leaf
	at   time.Time
}

// New returns a Prober that goes by the cluster's clock.
func New(dial Dial, now func() time.Time) *Prober {
	return &Prober{
		dial: dial, now: now, results: map[types.UID]result{}, issuers: map[string]*trust.Issuer{},
		answered: map[string]bool{}, silent: map[string]int{},
	}
}

// Leaf returns what the last probe of the pod found, or nil.
func (p *Prober) Leaf(pod *fleet.Pod) *trust.Leaf {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.results[pod.UID].leaf
}

// Failure returns the first probe's error, and whether no proxy has answered at all.
func (p *Prober) Failure() (total bool, err error) {
	if p == nil {
		return false, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.answered) == 0, p.failure
}

// Probe asks each running proxy among the pods that was not asked within maxAge.
func (p *Prober) Probe(ctx context.Context, pods []*fleet.Pod, maxAge time.Duration) {
	if p == nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(giveUpAfter, func() {
		if p.giveUp(true) {
			cancel()
		}
	}).Stop()
	var workers errgroup.Group
	workers.SetLimit(Parallelism)
	for _, pod := range p.due(pods, maxAge) {
		workers.Go(func() error {
			if ctx.Err() == nil && p.worthTrying(pod) {
				leaf, err := p.ask(ctx, pod)
				p.note(pod, leaf, err)
			}
			return nil
		})
	}
	_ = workers.Wait()
	p.giveUp(false)
}

// due takes one pod of each namespace in turn, so that one locked-down namespace does not look like all.
func (p *Prober) due(pods []*fleet.Pod, maxAge time.Duration) []*fleet.Pod {
	p.mu.Lock()
	defer p.mu.Unlock()
	var turns [][]*fleet.Pod
	count := map[string]int{}
	now := p.now()
	for _, pod := range pods {
		if last, asked := p.results[pod.UID]; p.gaveUp || pod.Proxy == nil || pod.ProxyStarted.IsZero() || asked && now.Sub(last.at) < maxAge {
			continue
		}
		delete(p.results, pod.UID)
		turn := count[pod.Namespace]
		count[pod.Namespace]++
		if turn == len(turns) {
			turns = append(turns, nil)
		}
		turns[turn] = append(turns[turn], pod)
	}
	return slices.Concat(turns...)
}

func (p *Prober) worthTrying(pod *fleet.Pod) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.answered[pod.Namespace] || p.silent[pod.Namespace] < silentLimit
}

// giveUp stops all probing for this pass if no proxy has answered, and the time is up or some probe timed out.
func (p *Prober) giveUp(timeIsUp bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gaveUp = len(p.answered) == 0 && (p.gaveUp || timeIsUp || len(p.silent) > 0)
	return p.gaveUp
}

func (p *Prober) note(pod *fleet.Pod, leaf *trust.Leaf, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.results[pod.UID] = result{leaf: leaf, at: p.now()}
	if err == nil {
		p.answered[pod.Namespace] = true
		return
	}
	if errors.Is(err, errSilent) {
		p.silent[pod.Namespace]++
	}
	if p.failure == nil {
		p.failure = fmt.Errorf("pod/%s in %s: %w", pod.Name, pod.Namespace, err)
	}
}

var errSilent = fmt.Errorf("no answer in %s", timeout)

func (p *Prober) ask(ctx context.Context, pod *fleet.Pod) (leaf *trust.Leaf, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := p.dial(ctx, pod, pod.Proxy.Port)
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if pod.Proxy.Mesh == fleet.Linkerd {
			leaf, err = p.handshake(conn, pod.Proxy.Identity)
		} else {
			leaf, err = scrape(conn, pod.Proxy.Lifetime, p.now)
		}
	}
	var network net.Error
	if err != nil && (ctx.Err() != nil || errors.As(err, &network) && network.Timeout()) {
		return nil, errSilent
	}
	return leaf, err
}

// bounded is a connection from which only so much is read.
type bounded struct {
	net.Conn
	reader io.Reader
}

func (b bounded) Read(data []byte) (int, error) { return b.reader.Read(data) }

func bound(conn net.Conn, limit int64) net.Conn {
	return bounded{Conn: conn, reader: io.LimitReader(conn, limit)}
}
