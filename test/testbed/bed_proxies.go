package testbed

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/test/testbed/proxies"
)

// Proxies is a proxies.Set whose controls fail the test on an error.
type Proxies struct {
	*proxies.Set
	bed *Bed
}

// ServeProxies makes the proxies of present and future pods answer probes of their certificates.
func (b *Bed) ServeProxies() *Proxies {
	b.t.Helper()
	set, err := b.Cluster.ServeProxies()
	b.Must(err)
	return &Proxies{set, b}
}

// ExpireLeaf leaves a pod with a certificate that expired an hour ago.
func (p *Proxies) ExpireLeaf(pod *corev1.Pod) {
	p.bed.t.Helper()
	p.bed.Must(p.Set.ExpireLeaf(pod))
}
