package mesh

import (
	"fmt"
	"slices"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// Disagreement says how the pod from a dry run falls short of curing the finding, or returns "".
func (f Finding) Disagreement(dryRun *fleet.Pod, gates []string) string {
	if lacking := Lacks(dryRun, gates); f.Has(contract.GateMissing) && len(lacking) > 0 {
		return "a new pod would not get readiness gate " + words.Join(lacking, 3)
	}
	proxy := dryRun.Proxy
	switch {
	case !f.Expect.Inject && proxy != nil && f.Has(contract.ProxyUnmesh):
		return fmt.Sprintf("a new pod would still get a %s proxy", proxy.Mesh)
	case !f.Expect.Inject, f.Expect.ControlPlane:
		return ""
	case proxy == nil || proxy.Mesh != f.Mesh:
		return fmt.Sprintf("a new pod would get no %s proxy: the injector is down, or declines it", f.Mesh)
	}
	differences := f.Expect.Differences(proxy)
	switch {
	case slices.Contains(differences, contract.ProxyOutdated):
		return fmt.Sprintf("a new pod would get proxy %s and not %s: the injector trails its configuration",
			Describe(VersionOf(proxy), proxy.Revision), f.To())
	case slices.Contains(differences, contract.CertRotated):
		return "a new pod would get other trust anchors than the mesh's: the injector trails its configuration"
	case len(f.Reasons) == 1 && f.Has(contract.ProxyConfig) && len(f.Stale[0].Proxy.Config.Diff(proxy.Config)) == 0:
		return "a new pod would get the same proxy settings as the old one"
	}
	return ""
}

// ShowsCure reports whether a dry run that agrees proves that a restart would work. It cannot speak for
// certificates, which are issued only once a proxy runs.
func (f Finding) ShowsCure() bool {
	return !f.Has(contract.CertExpired, contract.IssuerRotated)
}

// Baked reports whether the template itself holds the stale proxy, so that no restart can change it.
func (f Finding) Baked(t *fleet.Template) bool {
	c := t.Container(fleet.ProxyName(f.Mesh))
	if !f.Expect.Manual || c == nil {
		return false
	}
	return len(f.Expect.Differences(&fleet.Proxy{Image: c.Image, Revision: f.Expect.Revision, Anchors: t.Anchors})) > 0
}

// AddDrift notes in Drift, which must not be nil, how the workload's proxies differ from that of a dry run.
func (e Evidence) AddDrift(w *fleet.Workload, dryRun *fleet.Pod) {
	for _, pod := range w.Pods {
		if pod.Proxy != nil && dryRun.Proxy != nil {
			if fields := pod.Proxy.Config.Diff(dryRun.Proxy.Config); len(fields) > 0 {
				e.Drift[pod.UID] = fields
			}
		}
	}
}
