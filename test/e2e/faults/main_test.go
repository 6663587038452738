// Package faults_test shows that passes converge through faults, with one restart per workload and the cap held.
package faults_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/faults/proxy"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	concurrency = 2
	stamp       = "kubectl.kubernetes.io/restartedAt"
	thirdProxy  = "edge-26.8.4"
)

// four is the usual shop. Its workloads restart in this order: the canary, two at once, and one that waits for a slot.
var four = []string{"a", "b", "c", "d"}

// world is a cluster with stale Deployments, which remesh reaches through the proxy.
type world struct {
	*rig.Rig
	mesh  *testbed.Linkerd
	proxy *proxy.Proxy
	// homes holds each Deployment's namespace, and version is the proxy that all should end with.
	homes   map[string]string
	version string
	// direct is the kubeconfig that bypasses the proxy.
	direct string
	// excess is the last number of restarts seen in flight that was above the cap.
	excess atomic.Int64
}

// newWorld makes stale Deployments: the first names in namespace shop, and the others in depot.
func newWorld(t *testing.T, shop []string, depot ...string) *world {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	w := &world{Rig: r, mesh: r.Linkerd(linkerd.Options{}), homes: map[string]string{}, direct: r.KubeconfigFor(rig.Namespace, rig.Account)}
	w.populate("shop", shop...)
	w.populate("depot", depot...)
	w.Settle()
	w.upgrade(linkerd.NewVersion)
	w.ClearPodEvents()

	path := filepath.Join(t.TempDir(), "kubeconfig")
	var err error
	w.proxy, err = proxy.Start(w.direct, path)
	w.Must(err)
	t.Cleanup(w.proxy.Close)
	w.proxy.Inject(proxy.Patches, w.gauge)
	w.Env = append(w.Env, "KUBECONFIG="+path, fmt.Sprint("REMESH_CONCURRENCY=", concurrency))
	// Rollouts last long enough to overlap, if remesh lets them.
	w.SetRule("start", func(p *corev1.Pod) bool { return p.Namespace != "linkerd" }, testbed.Behavior{StartDelay: 150 * time.Millisecond})
	return w
}

func (w *world) populate(namespace string, names ...string) {
	if len(names) > 0 {
		w.Namespace(namespace, testbed.LinkerdEnabled())
	}
	for _, name := range names {
		w.Deployment(namespace, name)
		w.homes[name] = namespace
	}
}

func (w *world) upgrade(version string) {
	w.mesh.Upgrade(version)
	w.version = version
}

// gauge counts the restarts in flight after each patch, which is when their number can rise.
func (w *world) gauge(reply http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(reply, r)
	if n := w.inFlight(context.WithoutCancel(r.Context())); n > concurrency {
		w.excess.Store(n)
	}
}

// inFlight counts the stamped Deployments that still run a pod from before their stamp. It counts none
// while the API server is down.
func (w *world) inFlight(ctx context.Context) (n int64) {
	deployments, err1 := w.Client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	pods, err2 := w.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	active, err3 := w.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Active"})
	if err1 != nil || err2 != nil || err3 != nil {
		return 0
	}
	for _, d := range deployments.Items {
		want := d.Spec.Template.Annotations[stamp]
		old := func(p corev1.Pod) bool {
			return p.Labels["app"] == d.Name && p.DeletionTimestamp == nil && p.Annotations[stamp] != want
		}
		home := func(ns corev1.Namespace) bool { return ns.Name == d.Namespace }
		if want != "" && slices.ContainsFunc(active.Items, home) && slices.ContainsFunc(pods.Items, old) {
			n++
		}
	}
	return n
}

// hold keeps the new pods of the named workloads from starting until release is called.
func (w *world) hold(names ...string) (release func()) {
	w.SetRule("hold", func(p *corev1.Pod) bool { return slices.Contains(names, p.Labels["app"]) }, testbed.Behavior{Hold: true})
	return func() { w.ClearRule("hold") }
}

// midway begins a pass over four, and returns with a done, b and c stuck in their rollouts, and d waiting.
func (w *world) midway(flags ...string) (pass *rig.Process, release func()) {
	w.T.Helper()
	release = w.hold("b", "c")
	pass = w.StartRun(flags...)
	w.Eventually("b and c to roll", func() bool { return len(w.Pods(w.homes["b"], "b")) == 2 && len(w.Pods(w.homes["c"], "c")) == 2 })
	return pass, release
}

// stall holds the requests that match. arrived waits for the first, and release lets them go on.
func (w *world) stall(match proxy.Match) (arrived, release func()) {
	open := make(chan struct{})
	rule := w.proxy.Inject(match, proxy.Until(open))
	return func() { w.awaitHits(rule, 1) }, sync.OnceFunc(func() { close(open) })
}

func (w *world) awaitHits(rule *proxy.Rule, n int) {
	w.T.Helper()
	w.Eventually("requests to meet the fault", func() bool { return rule.Hits() >= n })
}

// stranger returns the token of an account with no rights.
func (w *world) stranger() string {
	w.T.Helper()
	config, err := clientcmd.LoadFromFile(w.KubeconfigFor("default", "stranger"))
	w.Must(err)
	return config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token
}

// expectRestarted checks a pass that converged by restarting exactly these workloads.
func (w *world) expectRestarted(got rig.Result, names ...string) {
	w.T.Helper()
	var rows []string
	for _, name := range names {
		rows = append(rows, name+" restarted")
	}
	w.Expect(got, contract.Converged, rows...)
}

// expectWell checks the cluster's end state, the cap, and that the audit log has exactly these patches.
func (w *world) expectWell(patched ...string) {
	w.T.Helper()
	w.expectCurrent()
	w.ExpectPatched(patched...)
}

func (w *world) expectCurrent() {
	w.T.Helper()
	for name, namespace := range w.homes {
		w.Settle(namespace)
		w.Same("proxies of "+name, w.ProxyTags(namespace, name), w.version)
	}
	if n := w.excess.Load(); n > 0 {
		w.T.Fatalf("%d restarts were in flight at once, and the cap is %d", n, concurrency)
	}
}

// expectMet fails a test whose faults never struck.
func (w *world) expectMet(rules ...*proxy.Rule) {
	w.T.Helper()
	for i, rule := range rules {
		if rule.Hits() == 0 {
			w.T.Fatalf("no request met fault %d", i)
		}
	}
}
