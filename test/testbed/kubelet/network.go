package kubelet

import (
	"fmt"
	"net"
	"net/netip"
)

// reservationPort is below the range that the kernel hands out by itself.
const reservationPort = 20250

// Network is one cluster's share of the loopback range: a /16 that no other test bed on this
// machine uses. Listening on its first address is what reserves it.
type Network struct {
	// Host is the address of the nodes and of the control plane.
	Host netip.Addr
	// Listener is the nodes' kubelet endpoint.
	Listener net.Listener

	block byte
	last  uint16
	used  map[netip.Addr]bool
}

// Reserve takes a free block. Where only 127.0.0.1 can be bound, as on macOS, pods still get
// addresses, but nothing can listen on them.
func Reserve() (*Network, error) {
	for block := byte(100); block < 255; block++ {
		host := netip.AddrFrom4([4]byte{127, block, 0, 1})
		if listener, err := net.Listen("tcp", netip.AddrPortFrom(host, reservationPort).String()); err == nil {
			return &Network{Host: host, Listener: listener, block: block, used: map[netip.Addr]bool{}}, nil
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen on loopback: %w", err)
	}
	return &Network{Host: netip.AddrFrom4([4]byte{127, 0, 0, 1}), Listener: listener, block: 255, used: map[netip.Addr]bool{}}, nil
}

// allocate goes round the block, so that a replacement never has its predecessor's address.
func (n *Network) allocate(hostNetwork bool) netip.Addr {
	if hostNetwork {
		return n.Host
	}
	for range 1 << 16 {
		n.last++
		high, low := byte(n.last>>8), byte(n.last)
		ip := netip.AddrFrom4([4]byte{127, n.block, high, low})
		if high != 0 && low != 0 && low != 255 && !n.used[ip] {
			n.used[ip] = true
			return ip
		}
	}
	panic("the test bed has no address left for another pod")
}

func (n *Network) release(ip netip.Addr) { delete(n.used, ip) }
