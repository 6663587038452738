package k8s

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/transport/spdy"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// PortForward connects to a port of the pod through the API server. The connection ends with the context.
func (c *Client) PortForward(ctx context.Context, p *fleet.Pod, port int32) (net.Conn, error) {
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, fmt.Errorf("set up port-forwarding: %w", err)
	}
	address := c.request(http.MethodGet, pods.in(p.Namespace), p.Name, "portforward").URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), nil)
	if err == nil {
		err = c.rest.GetRateLimiter().Wait(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("set up port-forwarding: %w", err)
	}
	type result struct {
		conn net.Conn
		err  error
	}
	// client-go's upgrade reads its answer without regard for the context.
	done := make(chan result, 1)
	go func() {
		conn, err := tunnel(ctx, upgrader, &http.Client{Transport: transport}, request, port)
		done <- result{conn, err}
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case r := <-done:
		return r.conn, r.err
	}
}

func tunnel(ctx context.Context, upgrader spdy.Upgrader, client *http.Client, request *http.Request, port int32) (net.Conn, error) {
	connection, _, err := spdy.Negotiate(upgrader, client, request, "portforward.k8s.io")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	headers := http.Header{}
	headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
	headers.Set(corev1.PortForwardRequestIDHeader, "0")
	// The kubelet connects only once both streams are open.
	headers.Set(corev1.StreamType, corev1.StreamTypeError)
	failures, err := connection.CreateStream(headers)
	if err != nil {
		return nil, err
	}
	headers.Set(corev1.StreamType, corev1.StreamTypeData)
	data, err := connection.CreateStream(headers)
	if err != nil {
		return nil, err
	}
	// A pipe gives the stream the deadlines that TLS and HTTP expect of a connection.
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, failures) }()
	go func() { _, _ = io.Copy(data, far) }()
	go func() {
		_, _ = io.Copy(far, data)
		_ = far.Close()
	}()
	return near, nil
}
