package plan

import (
	"maps"
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
)

// MeshedNamespaces returns those in scope that have meshed pods or are about to, less the system's and the control planes'.
func (p *Planner) MeshedNamespaces(snapshot *fleet.Snapshot) []string {
	in := p.Settings.Scope
	injects := func(ns *fleet.Namespace, t *fleet.Template) bool {
		return slices.ContainsFunc(p.Meshes, func(m mesh.Mesh) bool { return in.HasMesh(string(m.Name())) && m.Expect(ns, t).Inject })
	}
	hasProxy := func(pod *fleet.Pod) bool { return pod.Proxy != nil && in.HasMesh(string(pod.Proxy.Mesh)) }
	meshed := map[string]bool{}
	for _, w := range snapshot.Workloads {
		if ns := snapshot.Namespaces[w.Namespace]; ns != nil && !meshed[ns.Name] {
			meshed[ns.Name] = slices.ContainsFunc(w.Pods, hasProxy) || injects(ns, &w.Template)
		}
	}
	exempt := []string{"kube-system", "kube-public", "kube-node-lease", p.Settings.StateNamespace}
	for _, m := range p.Meshes {
		for _, install := range m.Installs() {
			exempt = append(exempt, install.Namespace)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(snapshot.Namespaces)), func(name string) bool {
		ns := snapshot.Namespaces[name]
		return ns == nil || ns.Terminating || !in.HasNamespace(name, ns.Labels) || slices.Contains(exempt, name) ||
			!meshed[name] && !injects(ns, &fleet.Template{})
	})
}
