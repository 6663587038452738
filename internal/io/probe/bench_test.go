package probe_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/io/probe"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// BenchmarkProbing10000Proxies sets probing beside bare handshakes with the same key exchange and
// parallelism. The servers run in this process, and cost both the same.
func BenchmarkProbing10000Proxies(b *testing.B) {
	pods := listeningPods(b, 100, 100)
	var bare, probing time.Duration
	for b.Loop() {
		began := time.Now()
		shakeHands(b, pods)
		between := time.Now()
		prober := probe.New(probe.Direct, time.Now)
		prober.Probe(b.Context(), pods, 0)
		bare += between.Sub(began)
		probing += time.Since(between)
		for _, pod := range pods {
			if prober.Leaf(pod) == nil {
				b.Fatalf("pod %s was not probed", pod.UID)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare.Seconds()/float64(b.N), "s/bare")
	b.ReportMetric(probing.Seconds()/float64(b.N), "s/probing")
	b.ReportMetric(probing.Seconds()/bare.Seconds(), "x-bare")
}

func shakeHands(b *testing.B, pods []*fleet.Pod) {
	var group errgroup.Group
	group.SetLimit(probe.Parallelism)
	config := &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS13, CurvePreferences: []tls.CurveID{tls.X25519}}
	for _, pod := range pods {
		group.Go(func() error {
			conn, err := net.Dial("tcp", net.JoinHostPort(pod.IP, fmt.Sprint(pod.Proxy.Port)))
			if err != nil {
				return err
			}
			defer conn.Close()
			return tls.Client(conn, config).Handshake()
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
}

// listeningPods gives each namespace one identity, and one server for all its pods.
func listeningPods(b *testing.B, namespaces, each int) (pods []*fleet.Pod) {
	issuer := pki.NewRoot().NewIssuer()
	for n := range namespaces {
		identity := fmt.Sprintf("default.team-%d.serviceaccount.identity.linkerd.cluster.local", n)
		listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{issuer.NewLeaf(identity).TLS()}, SessionTicketsDisabled: true})
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = listener.Close() })
		go answerHandshakes(listener)
		proxy := &fleet.Proxy{Mesh: fleet.Linkerd, Identity: identity, Port: int32(listener.Addr().(*net.TCPAddr).Port)}
		for range each {
			pods = append(pods, &fleet.Pod{Namespace: fmt.Sprint("team-", n), UID: types.UID(fmt.Sprint(len(pods))), IP: "127.0.0.1", Proxy: proxy, ProxyStarted: time.Now()})
		}
	}
	return pods
}

func answerHandshakes(listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func(conn *tls.Conn) {
			defer conn.Close()
			_ = conn.Handshake()
		}(conn.(*tls.Conn))
	}
}
