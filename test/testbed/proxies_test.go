package testbed_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/pki"
	"github.com/remesh-dev/remesh/test/testbed/proxies"
)

const shopIdentity = "default.shop.serviceaccount.identity.linkerd.cluster.local"

func handshake(address, name string, timeout time.Duration) ([]*x509.Certificate, error) {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	client := tls.Client(connection, &tls.Config{ServerName: name, InsecureSkipVerify: true})
	err = errors.Join(client.SetDeadline(time.Now().Add(timeout)), client.Handshake())
	return client.ConnectionState().PeerCertificates, err
}

func chainOf(bed *testbed.Bed, pod *corev1.Pod) (leaf, issuer *x509.Certificate) {
	chain, err := handshake(pod.Status.PodIP+":4191", shopIdentity, time.Minute)
	bed.Must(err)
	return chain[0], chain[1]
}

func hoursLeft(bed *testbed.Bed, address string) string {
	response, err := http.Get("http://" + address + "/stats/prometheus")
	bed.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	bed.Must(err)
	_, value, _ := strings.Cut(string(body), `istio_agent_cert_expiry_seconds{resource_name="default"} `)
	var seconds float64
	_, err = fmt.Sscan(value, &seconds)
	bed.Must(err)
	return fmt.Sprintf("%.0f", seconds/3600)
}

// forward runs kubectl port-forward until the test ends, and returns its local address.
func forward(t *testing.T, bed *testbed.Bed, pod *corev1.Pod, port string, websockets bool) string {
	cmd := exec.CommandContext(t.Context(), bed.Kubectl, "--kubeconfig", bed.Kubeconfig(), "--cache-dir", t.TempDir(),
		"port-forward", "--address", "127.0.0.1", "-n", pod.Namespace, pod.Name, ":"+port)
	cmd.Env = append(os.Environ(), fmt.Sprintf("KUBECTL_PORT_FORWARD_WEBSOCKETS=%t", websockets))
	out, err := cmd.StdoutPipe()
	bed.Must(errors.Join(err, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Wait() })
	var address string
	_, err = fmt.Fscanf(bufio.NewReader(out), "Forwarding from %s", &address)
	bed.Must(err)
	return address
}

func newPod(bed *testbed.Bed, name string) *corev1.Pod {
	bed.Pod("shop", name)
	bed.Settle("shop")
	return bed.Pods("shop", name)[0]
}

func TestLeavesFollowARootRotation(t *testing.T) {
	bed := newBed(t)
	mesh := bed.Linkerd(linkerd.Options{})
	a := mesh.Issuer()
	b := pki.NewRoot().NewIssuer()
	bed.Namespace("shop", testbed.LinkerdEnabled())
	wantIssuer := func(what string, pod *corev1.Pod, expected *pki.Cert) {
		t.Helper()
		leaf, issuer := chainOf(bed, pod)
		want(t, what, issuer.Equal(expected.X509) && leaf.CheckSignatureFrom(issuer) == nil, true)
	}
	trustsA := newPod(bed, "first")
	mesh.SetBundle(pki.Bundle(a.Root(), b.Root()))
	mesh.SetIssuer(b)
	trustsBoth := newPod(bed, "second")
	mesh.RestartControlPlane()
	served := bed.ServeProxies()
	wantIssuer("identity ignored an issuer outside the anchors it started with", trustsBoth, a)
	wantIssuer("a restarted identity signs with it", newPod(bed, "third"), b)
	served.RenewLeaves(testbed.All())
	wantIssuer("a renewal moves to the new issuer", trustsBoth, b)
	wantIssuer("a proxy without its root rejects the renewal", trustsA, a)
}

func TestLinkerdProxyControls(t *testing.T) {
	bed := newBed(t)
	bed.Linkerd(linkerd.Options{})
	served := bed.ServeProxies()
	bed.Namespace("shop", testbed.LinkerdEnabled())
	pod := newPod(bed, "web")
	address := pod.Status.PodIP + ":4191"
	expired := func(pod *corev1.Pod) bool {
		leaf, _ := chainOf(bed, pod)
		return leaf.NotAfter.Before(time.Now())
	}
	want(t, "expired at first", expired(pod), false)
	_, err := handshake(address, "someone.else", time.Minute)
	want(t, "another name is refused", err != nil, true)
	served.ExpireLeaf(pod)
	want(t, "expired", expired(pod), true)
	served.BreakIssuer(true)
	want(t, "expired from a broken issuer", expired(newPod(bed, "late")), true)

	served.Blackhole(testbed.In("shop", "web"), proxies.Direct)
	for _, websockets := range []bool{true, false} {
		chain, err := handshake(forward(t, bed, pod, "4191", websockets), shopIdentity, time.Minute)
		bed.Must(err)
		want(t, "the forwarded leaf", chain[0].DNSNames[0], shopIdentity)
	}
	want(t, "direct connections", served.Connections(proxies.Direct), 4)
	want(t, "forwarded connections", served.Connections(proxies.PortForward), 2)
	_, err = handshake(address, shopIdentity, 200*time.Millisecond)
	want(t, "a black hole times out", errors.Is(err, os.ErrDeadlineExceeded), true)

	served.Blackhole(nil)
	bed.SetRule("crash", testbed.WithProxy(linkerd.OldVersion), testbed.Behavior{Crash: linkerd.ProxyContainer})
	_, err = handshake(address, shopIdentity, time.Minute)
	want(t, "a crashed proxy is unreachable", err != nil, true)
}

func TestIstioProxiesReportTheirExpiry(t *testing.T) {
	bed := newBed(t)
	bed.Istio(istio.Options{})
	served := bed.ServeProxies()
	bed.Namespace("shop", testbed.IstioEnabled())
	pod := newPod(bed, "web")
	direct := pod.Status.PodIP + ":15020"
	want(t, "hours left at first", hoursLeft(bed, direct), "24")
	served.ExpireLeaf(pod)
	want(t, "hours left once expired, by port-forward", hoursLeft(bed, forward(t, bed, pod, "15020", true)), "-1")
	served.RenewLeaves(testbed.In("shop"))
	want(t, "hours left once renewed", hoursLeft(bed, direct), "24")
}
