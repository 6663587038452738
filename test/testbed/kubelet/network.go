package kubelet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
)

// firstPort is below the range that the kernel hands out by itself.
const firstPort = 20250

// Reservation is one cluster's share of the loopback range: a /16 that no other test bed on this machine uses.
type Reservation struct {
	// Endpoint is the nodes' kubelet endpoint. Its address is the control plane's too.
	Endpoint netip.AddrPort
	// holder listens on the port below, so that the block stays reserved between one kubelet and the next.
	holder net.Listener
}

// Reserve takes a free block. Where only 127.0.0.1 can be bound, as on macOS, pods still get
// addresses, but nothing can listen on them.
func Reserve() (*Reservation, error) {
	var candidates []netip.AddrPort
	for block := byte(100); block < 255; block++ {
		candidates = append(candidates, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, block, 0, 1}), firstPort))
	}
	for port := uint16(firstPort); port < firstPort+100; port += 2 {
		candidates = append(candidates, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port))
	}
	for _, candidate := range candidates {
		holder, err := net.Listen("tcp", candidate.String())
		if err == nil {
			return &Reservation{Endpoint: netip.AddrPortFrom(candidate.Addr(), candidate.Port()+1), holder: holder}, nil
		}
	}
	return nil, errors.New("no loopback address is free for another test bed")
}

// Release frees the block.
func (r *Reservation) Release() { _ = r.holder.Close() }

// Network is a reserved block, as one kubelet uses it.
type Network struct {
	// Host is the address of the nodes and of the control plane.
	Host netip.Addr
	// Listener is the nodes' kubelet endpoint.
	Listener net.Listener

	endpoint netip.AddrPort
	last     uint16
	used     map[netip.Addr]bool
}

// Listen opens the endpoint of a reservation.
func Listen(endpoint netip.AddrPort) (*Network, error) {
	listener, err := net.Listen("tcp", endpoint.String())
	if err != nil {
		return nil, fmt.Errorf("listen as the kubelet: %w", err)
	}
	return &Network{Host: endpoint.Addr(), Listener: listener, endpoint: endpoint, used: map[netip.Addr]bool{}}, nil
}

// allocate goes round the block, so that a replacement never has its predecessor's address.
func (n *Network) allocate(hostNetwork bool) netip.Addr {
	if hostNetwork {
		return n.Host
	}
	for range 1 << 16 {
		n.last++
		high := byte(n.last >> 8)
		low := byte(n.last)
		ip := netip.AddrFrom4([4]byte{127, n.Host.As4()[1], high, low})
		if high != 0 && low != 0 && low != 255 && !n.used[ip] {
			n.used[ip] = true
			return ip
		}
	}
	panic("the test bed has no address left for another pod")
}

func (n *Network) release(ip netip.Addr) { delete(n.used, ip) }
