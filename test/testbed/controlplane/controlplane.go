// Package controlplane runs a real etcd, kube-apiserver, kube-controller-manager and kube-scheduler
// on a loopback address.
package controlplane

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/remesh-dev/remesh/test/testbed/binaries"
)

// controllers leaves out those that need real nodes or networks, or only cost CPU.
var controllers = []string{
	"deployment", "replicaset", "statefulset", "daemonset", "job", "cronjob", "disruption", "resourcequota",
	"garbagecollector", "serviceaccount", "namespace", "clusterrole-aggregation",
	"persistentvolume-binder", "pvc-protection", "pv-protection", "validatingadmissionpolicy-status-controller",
}

// Options says what to run, and where.
type Options struct {
	Programs binaries.Paths
	// Host is the loopback address to listen on.
	Host string
	// APIServerFlags are added to, and override, the usual ones.
	APIServerFlags []string
	// Env is added to the environment of every program.
	Env []string
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	Access
	// Client acts as an administrator whose requests are not audited.
	Client *kubernetes.Clientset

	options                    Options
	apiPort, etcdURL, peersURL string
	store                      store

	etcd, apiServer, controllerManager, scheduler *process
}

// Start returns once the controllers are at work. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "remesh-testbed-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{Access: Access{Dir: dir}, options: options}
	for _, step := range []func(context.Context) error{c.prepare, c.startEtcd, c.store.forgetFirstRevision, c.startAPIServer, c.startControllers} {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Stop ends the programs and removes their files.
func (c *ControlPlane) Stop() {
	for _, p := range []*process{c.scheduler, c.controllerManager, c.apiServer, c.etcd} {
		p.kill()
	}
	_ = os.RemoveAll(c.Dir)
}

// RestartAPIServer kills the API server, which breaks every watch, and starts it on the same port.
// The controllers are restarted too, or they would sit out a back-off of many seconds.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	for _, p := range []*process{c.apiServer, c.scheduler, c.controllerManager} {
		p.kill()
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	return c.startControllers(ctx)
}

func (c *ControlPlane) prepare(context.Context) error {
	ports, err := freePorts(c.options.Host, 3)
	if err != nil {
		return err
	}
	c.apiPort = ports[0]
	c.etcdURL = "http://" + net.JoinHostPort(c.options.Host, ports[1])
	c.peersURL = "http://" + net.JoinHostPort(c.options.Host, ports[2])
	c.store.url = c.etcdURL
	if err := c.writeCredentials(); err != nil {
		return err
	}
	if err := os.WriteFile(c.path("audit-policy.yaml"), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	c.Client, err = c.SystemClient()
	return err
}

func (c *ControlPlane) startEtcd(ctx context.Context) (err error) {
	c.etcd, err = c.startProcess(c.options.Programs.Etcd, []string{
		"--data-dir=" + c.path("etcd"), "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
		"--listen-client-urls=" + c.etcdURL, "--advertise-client-urls=" + c.etcdURL,
		"--listen-peer-urls=" + c.peersURL, "--initial-advertise-peer-urls=" + c.peersURL,
		"--initial-cluster=default=" + c.peersURL,
		// A lone member waits out one election timeout before it serves.
		"--heartbeat-interval=50", "--election-timeout=250",
	})
	if err != nil {
		return err
	}
	return c.etcd.await(ctx, func(ctx context.Context) error {
		_, err := c.store.read(ctx, true)
		return err
	})
}

func (c *ControlPlane) startAPIServer(ctx context.Context) (err error) {
	c.apiServer, err = c.startProcess(c.options.Programs.APIServer, append([]string{
		"--etcd-servers=" + c.etcdURL,
		"--bind-address=" + c.options.Host, "--advertise-address=" + c.options.Host, "--secure-port=" + c.apiPort,
		"--tls-cert-file=" + c.path("serving.crt"), "--tls-private-key-file=" + c.path("serving.key"),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.96.0.0/16",
		"--authorization-mode=RBAC", "--token-auth-file=" + c.path("tokens.csv"),
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + c.path("accounts.key"), "--service-account-signing-key-file=" + c.path("accounts.key"),
		"--audit-policy-file=" + c.path("audit-policy.yaml"), "--audit-log-path=" + c.path(auditFile), "--audit-log-maxsize=100000",
		"--allow-privileged", "--kubelet-preferred-address-types=InternalIP",
		// No node controller runs to lift the taint that this plugin puts on new nodes.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--enable-priority-and-fairness=false", "--profiling=false",
	}, c.options.APIServerFlags...))
	if err != nil {
		return err
	}
	return c.apiServer.await(ctx, func(ctx context.Context) error {
		return c.Client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *ControlPlane) startControllers(ctx context.Context) (err error) {
	common := []string{
		"--kubeconfig=" + c.path("system.kubeconfig"), "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=2000", "--kube-api-burst=4000",
	}
	c.scheduler, err = c.startProcess(c.options.Programs.Scheduler, common)
	if err != nil {
		return err
	}
	c.controllerManager, err = c.startProcess(c.options.Programs.ControllerManager, append(common,
		"--controllers="+strings.Join(controllers, ","), "--flex-volume-plugin-dir="+c.path("volume-plugins")))
	if err != nil {
		return err
	}
	return c.controllerManager.await(ctx, func(ctx context.Context) error {
		for _, namespace := range []string{"default", "kube-system", "kube-public", "kube-node-lease"} {
			if _, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

func freePorts(host string, n int) ([]string, error) {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
		if err != nil {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
		// Held until all are chosen, so that they differ.
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
