package kubelet

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// servePortForward answers the API server, which speaks SPDY to a kubelet whatever its own client
// speaks, and does not verify the certificate.
func (k *Kubelet) servePortForward(ctx context.Context) {
	mux := http.NewServeMux()
	mux.HandleFunc("/portForward/{namespace}/{pod}", k.portForward)
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	certificate := pki.NewRoot().NewLeaf(k.network.Host.String()).TLS()
	_ = server.Serve(tls.NewListener(k.network.Listener, &tls.Config{Certificates: []tls.Certificate{certificate}}))
}

func (k *Kubelet) portForward(w http.ResponseWriter, r *http.Request) {
	ip := k.addressOf(r.PathValue("namespace"), r.PathValue("pod"))
	if !ip.IsValid() {
		http.Error(w, "pod does not exist", http.StatusNotFound)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), 10*time.Minute)
	defer cancel()
	streams := make(chan httpstream.Stream)
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			select {
			case streams <- stream:
			case <-ctx.Done():
			}
		}()
		return nil
	})
	if connection == nil {
		return
	}
	defer connection.Close()
	// Each forwarded connection is two streams with one request ID: its data and its errors.
	unpaired := map[string]httpstream.Stream{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-connection.CloseChan():
			return
		case stream := <-streams:
			id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
			if other, ok := unpaired[id]; ok {
				delete(unpaired, id)
				go k.forward(ctx, ip, stream, other)
			} else {
				unpaired[id] = stream
			}
		}
	}
}

func (k *Kubelet) forward(ctx context.Context, ip netip.Addr, data, errs httpstream.Stream) {
	if data.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
		data, errs = errs, data
	}
	defer errs.Close()
	defer data.Close()
	port := data.Headers().Get(corev1.PortHeader)
	// Coming from the node's address is how a proxy tells this route from the direct one.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: k.network.Host.AsSlice()}}
	target, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(ip.String(), port))
	if err != nil {
		fmt.Fprintf(errs, "error forwarding port %s: %v", port, err)
		return
	}
	defer target.Close()
	defer context.AfterFunc(ctx, func() { _ = target.Close() })()
	go func() {
		_, _ = io.Copy(target, data)
		_ = target.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(data, target)
}

// addressOf is invalid for a host-network pod too: its ports are the control plane's.
func (k *Kubelet) addressOf(namespace, name string) netip.Addr {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, t := range k.pods {
		if t.pod.Namespace == namespace && t.pod.Name == name && !t.pod.Spec.HostNetwork {
			return t.ip
		}
	}
	return netip.Addr{}
}
