// Package memcluster is a cluster of records in memory, with Linkerd installed, for tests of the engine under
// testing/synctest, where hours take milliseconds. Its controller is a sketch: what Kubernetes itself does is
// tested on the real control plane, in test/e2e.
package memcluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/decision/trust"
	"github.com/remesh-dev/remesh/internal/engine/pass"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// Old is the version that workloads start with, and New the one that the mesh has been upgraded to.
const (
	Old = "edge-1"
	New = "edge-2"
)

// App is a Deployment that surges by one pod. Only its Name is needed.
type App struct {
	// Namespace is shop, Replicas 2 and PodStart one minute, unless they are set.
	Name, Namespace string
	Replicas        int
	PodStart        time.Duration
	Annotations     map[string]string
	// Budget names a disruption budget that covers it.
	Budget string
	// CrashesOn is a proxy version with which its pods crash.
	CrashesOn string
}

// Mesh is the state of Linkerd.
type Mesh struct {
	Version string
	// Injects is the version that pods get and DryRuns the one that dry runs show, where they differ from Version.
	Injects, DryRuns string
	NotReady         bool
	// SkipsPods leaves new pods without a proxy, while dry runs still get one.
	SkipsPods bool
	// Unwatched keeps changes from those who watch the mesh.
	Unwatched bool
	// Roots is the trust bundle, and Issuer signs the certificates of new pods.
	Roots  string
	Issuer *pki.Cert
	// Mute keeps the proxies of new pods from showing a certificate.
	Mute bool
}

// Cluster is safe for concurrent use. Make it inside the test's bubble.
type Cluster struct {
	// Before, if set, hears of each call, such as "patch web" or "store". An error from it is the call's answer.
	Before func(call string) error
	// Unanswered names a namespace whose watch never opens.
	Unanswered string

	began time.Time
	lease chan struct{}
	lost  chan struct{}

	mu         sync.Mutex
	mesh       Mesh
	apps       []*app
	allowed    map[string]int
	leaves     map[types.UID]*trust.Leaf
	probed     map[types.UID]*trust.Leaf
	state      map[string]string
	writes     []string
	onMesh     []func()
	serial     int
	mostAtOnce int
}

// Upgraded returns a cluster whose apps have run Old for a day, and whose mesh now serves New.
func Upgraded(apps ...App) *Cluster {
	root := pki.NewRoot()
	c := &Cluster{
		began: time.Now(), lease: make(chan struct{}, 1), lost: make(chan struct{}),
		mesh:    Mesh{Version: Old, Roots: root.PEM(), Issuer: root.NewIssuer()},
		allowed: map[string]int{}, leaves: map[types.UID]*trust.Leaf{}, probed: map[types.UID]*trust.Leaf{},
	}
	for _, spec := range apps {
		c.add(spec)
	}
	c.mesh.Version = New
	return c
}

// Settings returns the defaults, changed by pairs such as "CONCURRENCY", "2".
func Settings(t testing.TB, pairs ...string) settings.Settings {
	t.Helper()
	flags := settings.Flags{}
	for pair := range slices.Chunk(pairs, 2) {
		flags[pair[0]] = pair[1]
	}
	s, err := settings.Load(flags)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Runner returns a runner of passes over the cluster, with Settings(t, pairs...).
func (c *Cluster) Runner(t testing.TB, pairs ...string) *pass.Runner {
	t.Helper()
	return pass.On(pass.Cluster{Source: c, Live: c, Prober: c, Lock: c.lock}, Settings(t, pairs...), zerolog.Nop())
}

// ChangeMesh edits the mesh, and tells those who watch it.
func (c *Cluster) ChangeMesh(edit func(*Mesh)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.mesh)
	if c.mesh.Unwatched {
		return
	}
	for _, changed := range c.onMesh {
		changed()
	}
}

// ChangeWorkload edits a workload, as its owner would.
func (c *Cluster) ChangeWorkload(name string, edit func(*fleet.Workload)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.app(name)
	a.workload.Annotations = maps.Clone(a.workload.Annotations)
	edit(&a.workload)
	a.changed()
}

// Delete removes a workload with its pods.
func (c *Cluster) Delete(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	gone := c.app(name)
	gone.workload.Deleting = true
	gone.changed()
	c.apps = slices.DeleteFunc(c.apps, func(a *app) bool { return a == gone })
}

// Mend ends a workload's crashes, and lets its rollout go on.
func (c *Cluster) Mend(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.app(name)
	a.spec.CrashesOn = ""
	for i, pod := range a.workload.Pods {
		if !pod.Ready {
			a.workload.Pods[i] = ready(pod)
		}
	}
	c.reconcile(a)
}

// Versions returns the distinct proxy versions among a workload's pods, sorted; "" is no proxy.
func (c *Cluster) Versions(name string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var versions []string
	for _, pod := range c.app(name).workload.Pods {
		versions = append(versions, proxyVersion(pod))
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// Allow sets how many disruptions a budget's status allows. It is one at first.
func (c *Cluster) Allow(budget string, disruptions int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allowed[budget] = disruptions
}

// ExpireCertificates lets the certificate of every running proxy run out.
func (c *Cluster) ExpireCertificates() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, leaf := range c.leaves {
		leaf.Expires = time.Now().Add(-time.Hour)
	}
}

// Writes lists the patches and evictions so far, each with the time since the cluster was made, as "1m0s patch web".
func (c *Cluster) Writes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

// MostAtOnce returns the most workloads that were ever in a rollout together.
func (c *Cluster) MostAtOnce() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.mostAtOnce
}

// call makes one call to the API server, with the cluster locked.
func (c *Cluster) call(ctx context.Context, name string, do func() error) error {
	if c.Before != nil {
		if err := c.Before(name); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return do()
}

func (c *Cluster) budgets() (budgets []fleet.Budget) {
	for name, allowed := range c.allowed {
		budgets = append(budgets, fleet.Budget{Namespace: "shop", Name: name, Allowed: allowed, Selector: labels.SelectorFromSet(labels.Set{"budget": name})})
	}
	return budgets
}
