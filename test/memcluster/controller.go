package memcluster

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// app is a workload with its controller's state. The cluster's mutex guards it.
type app struct {
	spec     App
	workload fleet.Workload
	version  int
	watchers []chan struct{}
}

func (c *Cluster) add(spec App) {
	spec.PodStart = cmp.Or(spec.PodStart, time.Minute)
	a := &app{spec: spec, workload: fleet.Workload{
		Ref: fleet.Ref{Namespace: cmp.Or(spec.Namespace, "shop"), Kind: fleet.Deployment, Name: spec.Name}, UID: types.UID(spec.Name),
		Annotations: map[string]string{}, Replicas: cmp.Or(spec.Replicas, 2), Strategy: fleet.Strategy{Surge: 1},
	}}
	maps.Copy(a.workload.Annotations, spec.Annotations)
	for range a.workload.Replicas {
		pod := c.newPod(a)
		pod.Created = pod.Created.Add(-24 * time.Hour)
		a.workload.Pods = append(a.workload.Pods, ready(pod))
	}
	if spec.Budget != "" {
		c.allowed[spec.Budget] = 1
	}
	c.apps = append(c.apps, a)
}

func (c *Cluster) app(name string) *app {
	return c.apps[slices.IndexFunc(c.apps, func(a *app) bool { return a.spec.Name == name })]
}

func (c *Cluster) proxy(version string) *fleet.Proxy {
	return &fleet.Proxy{Mesh: fleet.Linkerd, Image: "proxy:" + version, Anchors: trust.ParseBundle(c.mesh.Roots)}
}

func proxyVersion(pod *fleet.Pod) string {
	if pod.Proxy == nil {
		return ""
	}
	return strings.TrimPrefix(pod.Proxy.Image, "proxy:")
}

func (c *Cluster) newPod(a *app) *fleet.Pod {
	c.serial++
	name := fmt.Sprint(a.spec.Name, "-", c.serial)
	pod := &fleet.Pod{
		Namespace: a.workload.Namespace, Name: name, UID: types.UID(name), Labels: map[string]string{"budget": a.spec.Budget},
		Stamp: a.workload.Template.Stamp, Created: time.Now(), Since: time.Now(), Trouble: &fleet.Trouble{Message: "is not Ready"},
		Proxy: c.proxy(cmp.Or(c.mesh.Injects, c.mesh.Version)),
	}
	if c.mesh.SkipsPods {
		pod.Proxy = nil
		return pod
	}
	if !c.mesh.Mute {
		issuer := &trust.Issuer{Chain: []*x509.Certificate{c.mesh.Issuer.X509}}
		c.leaves[pod.UID] = &trust.Leaf{Issued: time.Now(), Expires: time.Now().Add(1000 * time.Hour), Issuer: issuer}
	}
	return pod
}

// ready returns a copy, since records that were handed out never change.
func ready(pod *fleet.Pod) *fleet.Pod {
	next := *pod
	next.Ready = true
	next.Trouble = nil
	next.Since = time.Now()
	next.ProxyStarted = next.Created
	return &next
}

// reconcile replaces the pods of an earlier template one at a time, and makes up for missing ones.
func (c *Cluster) reconcile(a *app) {
	defer a.changed()
	w := &a.workload
	old := func(p *fleet.Pod) bool { return p.Stamp != w.Template.Stamp }
	w.Pods = slices.DeleteFunc(w.Pods, func(p *fleet.Pod) bool { return old(p) && !p.Ready })
	if w.Unready() != nil {
		return
	}
	if len(w.Pods) > w.Replicas {
		w.Pods = w.Pods[1:]
	}
	if len(w.Pods) < w.Replicas || slices.ContainsFunc(w.Pods, old) {
		pod := c.newPod(a)
		w.Pods = append(w.Pods, pod)
		time.AfterFunc(a.spec.PodStart, func() { c.start(a, pod) })
	}
}

func (c *Cluster) start(a *app, pod *fleet.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(a.workload.Pods, pod)
	if i < 0 {
		return
	}
	started := ready(pod)
	if a.spec.CrashesOn != "" && proxyVersion(pod) == a.spec.CrashesOn {
		started.Ready = false
		started.Trouble = &fleet.Trouble{Message: "is in CrashLoopBackOff", Fatal: true}
	}
	a.workload.Pods[i] = started
	c.reconcile(a)
}

func (a *app) changed() {
	a.version++
	for _, watcher := range a.watchers {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}

// record returns the workload as the API server would show it.
func (a *app) record() *fleet.Workload {
	w := a.workload
	w.Pods = slices.Clone(w.Pods)
	w.Status = fleet.Status{Observed: true, Total: len(w.Pods)}
	for _, pod := range w.Pods {
		if pod.Stamp == w.Template.Stamp {
			w.Status.Updated++
		}
		if pod.Ready {
			w.Status.Available++
		}
	}
	return &w
}
