package main

import (
	"context"
	"fmt"

	"github.com/remesh-dev/remesh/test/testbed/pki"
)

func (s *shop) showRotation(ctx context.Context) error {
	if !proxiesListen {
		say("The rotation is left out: its simulated proxies listen on 127.0.0.0/8, which only Linux offers.")
		return nil
	}
	a := s.linkerd.Issuer().Root()
	b := pki.NewRoot()
	bundle := func(roots ...*pki.Cert) func() error {
		return func() error { return s.linkerd.SetBundle(ctx, pki.Bundle(roots...)) }
	}
	if err := s.cluster.Kubelet.ClearRule(ctx, "pace"); err != nil {
		return err
	}
	for _, scene := range []struct {
		heading string
		change  func() error
	}{
		{"Rotating Linkerd's root, step 1: publish roots A and B.", bundle(a, b)},
		{"A mistake: root A is dropped while the issuer is still under it.", bundle(b)},
		{"Root A is restored. Step 2: switch to an issuer under B.", func() error {
			if err := bundle(a, b)(); err != nil {
				return err
			}
			return s.linkerd.SetIssuer(ctx, b.NewIssuer())
		}},
		{"Step 3: publish root B alone.", bundle(b)},
	} {
		say(scene.heading)
		if err := scene.change(); err != nil {
			return err
		}
		if err := s.showVerdict(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) showVerdict(ctx context.Context) error {
	summary, err := s.pass(ctx, "run", "--allow", "control-plane", "--exclude-namespaces", "warehouse")
	if err != nil {
		return err
	}
	fmt.Printf("    %s: %s\n", summary.Outcome, summary.Counts)
	for _, t := range summary.Trust {
		if t.Mesh == "linkerd" {
			fmt.Printf("    %s. %s\n", t.Stage, t.NextStep)
		}
	}
	return nil
}
