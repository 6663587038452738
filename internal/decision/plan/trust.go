package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/mesh/istio"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Assess judges the certificates of each mesh that shows its roots. announced says that the pass's event
// reports a rotation.
func (p *Planner) Assess(snapshot *fleet.Snapshot, announced bool, now time.Time) map[fleet.Mesh]mesh.Trust {
	verdicts := map[fleet.Mesh]mesh.Trust{}
	for _, m := range p.Meshes {
		certificates := m.Certificates()
		if certificates.Bundle == nil {
			continue
		}
		s := certificates.Situation
		s.Holders = p.holders(snapshot, m.Name(), certificates)
		s.Memory = p.State.Trust[m.Name()]
		s.Now = now
		s.Whole = snapshot.Whole
		s.Narrowed = p.Settings.Scope.Narrowed()
		s.Announced = announced && p.Settings.Scope.HasMesh(string(m.Name()))
		verdicts[m.Name()] = mesh.Trust{Certificates: certificates, Verdict: m.Assess(s)}
	}
	return verdicts
}

func (p *Planner) holders(snapshot *fleet.Snapshot, name fleet.Mesh, certificates mesh.Certificates) []trust.Holder {
	pods := len(snapshot.Strays)
	for _, w := range snapshot.Workloads {
		pods += len(w.Pods)
	}
	// Growing it by steps would hold two copies at once.
	holders := make([]trust.Holder, 0, pods)
	add := func(pod *fleet.Pod, owner string, restartable bool) {
		if pod.Proxy != nil && pod.Proxy.Mesh == name && !pod.Terminating {
			h := p.Evidence.Holder(pod, certificates)
			h.Workload = owner
			h.Restartable = restartable
			h.ControlPlane = pod.Labels[fleet.LinkerdComponent] != ""
			holders = append(holders, h)
		}
	}
	for _, w := range snapshot.Workloads {
		owner := w.String()
		ns := snapshot.Namespaces[w.Namespace]
		// Pods that no pass will ever replace must not hold the others back for good.
		restartable := ns != nil && !w.StandIn && w.Template.Anchors == nil && optOut(ns, w) == ""
		for _, pod := range w.Pods {
			add(pod, owner, restartable)
		}
	}
	for _, pod := range snapshot.Strays {
		add(pod, fleet.Ref{Namespace: pod.Namespace, Kind: fleet.BarePod, Name: pod.Name}.String(), false)
	}
	return holders
}

// Retirable names the mesh's revisions that no pod runs, no new pod would get and no tag names. Only a pass
// over the whole cluster can tell.
func (p *Planner) Retirable(m mesh.Mesh, snapshot *fleet.Snapshot) (revisions []string) {
	installs := m.Installs()
	if !snapshot.Whole || p.Settings.Scope.Narrowed() || len(installs) < 2 {
		return nil
	}
	used := map[string]bool{}
	note := func(pods []*fleet.Pod) {
		for _, pod := range pods {
			if pod.Proxy != nil {
				used[pod.Proxy.Revision] = true
			}
		}
	}
	note(snapshot.Strays)
	for _, ns := range snapshot.Namespaces {
		used[m.Expect(ns, &fleet.Template{}).Revision] = true
	}
	for _, w := range snapshot.Workloads {
		note(w.Pods)
		if snapshot.Namespaces[w.Namespace] != nil {
			used[m.Expect(snapshot.Namespaces[w.Namespace], &w.Template).Revision] = true
		}
		// ztunnel, waypoints and Gateway API gateways are not injected, and need their istiod all the same.
		if t := &w.Template; t.Container(fleet.ProxyName(m.Name())) != nil && !slices.ContainsFunc(w.Pods, func(pod *fleet.Pod) bool { return pod.Proxy != nil }) {
			used[cmp.Or(t.Annotations[istio.RevisionLabel], t.Labels[istio.RevisionLabel], "default")] = true
		}
	}
	for _, install := range installs {
		if !used[install.Revision] && len(install.Tags) == 0 {
			revisions = append(revisions, install.Revision)
		}
	}
	slices.Sort(revisions)
	return revisions
}
