package testbed

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/binaries"
	"github.com/remesh-dev/remesh/test/testbed/controlplane"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
)

// servers is the real half of a cluster: a control plane with its nodes registered. This process runs it,
// or borrows it from a Pool.
type servers interface {
	address() address
	restartAPIServer(context.Context) error
	// empty removes whatever was made since the start.
	empty(context.Context) error
	stop()
}

// address is what the simulated half needs to know.
type address struct {
	Access  controlplane.Access
	Kubelet netip.AddrPort
	Kubectl string
}

type ownServers struct {
	plane    *controlplane.ControlPlane
	reserved *kubelet.Reservation
	kubectl  string
	// builtIn names the API groups that are served without any CRD.
	builtIn []string
}

func startServers(ctx context.Context, options Options) (*ownServers, error) {
	programs, err := binaries.Find()
	if err != nil {
		return nil, err
	}
	reserved, err := kubelet.Reserve()
	if err != nil {
		return nil, err
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{
		Programs: programs, Host: reserved.Endpoint.Addr().String(), APIServerFlags: options.APIServerFlags, Env: options.Env,
	})
	if err != nil {
		reserved.Release()
		return nil, err
	}
	s := &ownServers{plane: plane, reserved: reserved, kubectl: programs.Kubectl}
	if err := s.prepare(ctx, cmp.Or(options.Nodes, 3)); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// prepare adds the nodes, and notes the state that empty returns to.
func (s *ownServers) prepare(ctx context.Context, nodes int) error {
	for i := range nodes {
		if err := kubelet.AddNode(ctx, s.plane.Client, s.reserved.Endpoint, fmt.Sprintf("node-%d", i+1), kubelet.Version); err != nil {
			return err
		}
	}
	groups, err := s.apiGroups()
	if err != nil {
		return err
	}
	s.builtIn = groups
	return s.plane.Checkpoint(ctx)
}

func (s *ownServers) address() address {
	return address{Access: s.plane.Access, Kubelet: s.reserved.Endpoint, Kubectl: s.kubectl}
}

func (s *ownServers) restartAPIServer(ctx context.Context) error {
	return s.plane.RestartAPIServer(ctx)
}

func (s *ownServers) stop() {
	s.plane.Stop()
	s.reserved.Release()
}

func (s *ownServers) empty(ctx context.Context) error {
	client := s.plane.Client
	bindings, err := client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if err := s.plane.Rewind(ctx); err != nil {
		return err
	}
	if err := admission.Sync(ctx, client); err != nil {
		return err
	}
	if len(bindings.Items) > 0 {
		if err := admission.SyncPolicies(ctx, client); err != nil {
			return err
		}
	}
	if err := kube.Until(ctx, "discovery to forget the CRDs", s.servesOnlyBuiltInGroups); err != nil {
		return err
	}
	// Again, for what a controller made while it had not yet heard that its owner was gone.
	return s.plane.Rewind(ctx)
}

func (s *ownServers) servesOnlyBuiltInGroups(context.Context) error {
	groups, err := s.apiGroups()
	if err != nil {
		return err
	}
	for _, group := range groups {
		if !slices.Contains(s.builtIn, group) {
			return fmt.Errorf("it still lists %s", group)
		}
	}
	return nil
}

func (s *ownServers) apiGroups() ([]string, error) {
	list, err := s.plane.Client.Discovery().ServerGroups()
	if err != nil {
		return nil, fmt.Errorf("list the API groups: %w", err)
	}
	var names []string
	for _, group := range list.Groups {
		names = append(names, group.Name)
	}
	return names, nil
}
