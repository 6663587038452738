package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// shop is the demo's cluster.
type shop struct {
	cluster *testbed.Cluster
	linkerd *linkerd.Mesh
	istio   *istio.Mesh
	// binary is remesh, and kubeconfig that of its account.
	binary, kubeconfig string
}

func openShop(ctx context.Context, binary, manifests string) (*shop, error) {
	cluster, err := testbed.Start(ctx, testbed.Options{})
	if err != nil {
		return nil, err
	}
	s := &shop{cluster: cluster, binary: binary}
	if err := s.install(ctx, manifests); err != nil {
		cluster.Stop()
		return nil, err
	}
	return s, nil
}

func (s *shop) install(ctx context.Context, manifests string) error {
	base, err := exec.CommandContext(ctx, s.cluster.Kubectl, "kustomize", manifests).Output()
	if err != nil {
		return fmt.Errorf("render %s: %w", manifests, err)
	}
	if err := s.cluster.Apply(ctx, string(base)); err != nil {
		return err
	}
	s.kubeconfig, err = s.cluster.KubeconfigFor(ctx, "remesh-system", "remesh")
	if err != nil {
		return err
	}
	if _, err := s.cluster.ServeProxies(); err != nil && proxiesListen {
		return err
	}
	s.linkerd, err = s.cluster.InstallLinkerd(ctx, linkerd.Options{})
	if err != nil {
		return err
	}
	s.istio, err = s.cluster.InstallIstio(ctx, istio.Options{})
	if err != nil {
		return err
	}
	say("Installing a small shop.", "Namespace shop is on Linkerd "+linkerd.OldVersion+", and warehouse on Istio "+istio.OldVersion+".")
	return s.stock(ctx)
}

func (s *shop) stock(ctx context.Context) error {
	recreate := testbed.Edit(func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType })
	err := s.cluster.Create(ctx,
		testbed.Namespace("shop", testbed.LinkerdEnabled()),
		testbed.Deployment("shop", "web", testbed.Replicas(3), testbed.Annotation("remesh.dev/wave", "1")),
		testbed.Deployment("shop", "cart", testbed.Replicas(2)),
		testbed.StatefulSet("shop", "orders"),
		testbed.Deployment("shop", "search", testbed.PodAnnotation("config.linkerd.io/proxy-version", linkerd.OldVersion)),
		testbed.Namespace("warehouse", testbed.IstioEnabled()),
		testbed.Deployment("warehouse", "stock", testbed.Replicas(2)),
		testbed.DaemonSet("warehouse", "scanner"),
		testbed.Deployment("warehouse", "ledger", recreate),
		testbed.Job("warehouse", "inventory"),
	)
	if err != nil {
		return err
	}
	return s.cluster.Settle(ctx)
}

func (s *shop) upgrade(ctx context.Context) error {
	say("Upgrading both meshes.", "Linkerd goes to "+linkerd.NewVersion+", and Istio to "+istio.NewVersion+". Running pods keep their old proxies.")
	if err := s.linkerd.Upgrade(ctx, linkerd.NewVersion); err != nil {
		return err
	}
	if err := s.istio.Upgrade(ctx, istio.DefaultRevision, istio.NewVersion); err != nil {
		return err
	}
	// Slow enough to follow by eye.
	return s.cluster.Kubelet.SetRule(ctx, "pace", testbed.All(), testbed.Behavior{StartDelay: 250 * time.Millisecond})
}
