// Package proxies simulates what a meshed pod tells about its certificate: Linkerd's TLS handshake
// on the admin port, and Istio's expiry metric.
package proxies

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// Route is how a connection reached a proxy.
type Route string

// The routes.
const (
	Direct      Route = "direct"
	PortForward Route = "port-forward"
)

// Set is the proxies of one cluster. Each gets its certificate as it starts, whether or not Serve
// has been called yet. Filters must not call the Set or alter the pod.
type Set struct {
	node   netip.Addr
	signer func() *pki.Cert

	mu          sync.Mutex
	running     map[types.UID]*proxy
	serving     bool
	broken      bool
	blackhole   func(*corev1.Pod, Route) bool
	connections map[Route]int
}

// New makes an empty set. Connections from node count as port-forwarded, and signer returns the
// issuer of Linkerd's leaves, or nil while there is none.
func New(node netip.Addr, signer func() *pki.Cert) *Set {
	return &Set{node: node, signer: signer, running: map[types.UID]*proxy{}, connections: map[Route]int{}}
}

// Serve makes every running proxy listen on its pod's address, and every later one before its pod
// is Ready.
func (s *Set) Serve() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serving = true
	var errs []error
	for _, p := range s.running {
		errs = append(errs, s.listen(p))
	}
	return errors.Join(errs...)
}

// ExpireLeaf leaves a pod with a certificate that expired an hour ago. The pod stays Ready.
func (s *Set) ExpireLeaf(pod *corev1.Pod) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.running[pod.UID]
	if p == nil {
		return fmt.Errorf("pod %s/%s has no running proxy", pod.Namespace, pod.Name)
	}
	p.leaf = newLeaf(p.leaf.issuer, longAgo())
	return nil
}

// RenewLeaves gives the pods that match new certificates, as when their time to renew comes. A
// Linkerd proxy rejects one from an issuer outside the anchors it was injected with.
func (s *Set) RenewLeaves(match func(*corev1.Pod) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.running {
		if renewed := s.issue(); match(p.pod) && p.accepts(renewed.issuer) {
			p.leaf = renewed
		}
	}
}

// BreakIssuer makes every certificate issued from now on an expired one, until called with false.
func (s *Set) BreakIssuer(broken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = broken
}

// Blackhole makes the pods that match accept connections and never answer, on those routes or on
// both. It replaces the previous choice; nil ends it.
func (s *Set) Blackhole(match func(*corev1.Pod) bool, routes ...Route) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blackhole = func(pod *corev1.Pod, route Route) bool {
		return match != nil && match(pod) && (len(routes) == 0 || slices.Contains(routes, route))
	}
}

// Connections counts the connections accepted by a route so far.
func (s *Set) Connections(route Route) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connections[route]
}

// Sync starts or stops a pod's proxy to match the pod's status.
func (s *Set) Sync(pod *corev1.Pod) error {
	fresh := proxyIn(pod)
	if fresh == nil {
		s.Remove(pod.UID)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[pod.UID] == nil {
		fresh.leaf = s.issue()
		s.running[pod.UID] = fresh
	}
	if !s.serving {
		return nil
	}
	return s.listen(s.running[pod.UID])
}

// Remove stops a pod's proxy.
func (s *Set) Remove(pod types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.running[pod]; p != nil {
		p.close()
		delete(s.running, pod)
	}
}

// Reset stops every proxy and undoes every control.
func (s *Set) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.running {
		p.close()
	}
	clear(s.running)
	clear(s.connections)
	s.serving = false
	s.broken = false
	s.blackhole = nil
}

func (s *Set) issue() leaf {
	if s.broken {
		return newLeaf(s.signer(), longAgo())
	}
	return newLeaf(s.signer(), time.Now())
}

func longAgo() time.Time { return time.Now().Add(-lifetime - time.Hour) }
