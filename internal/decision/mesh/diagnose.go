package mesh

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Evidence is what pods' specs do not show. Its zero value is a pass that learned nothing more.
type Evidence struct {
	// Leaf returns what a probe found, or nil.
	Leaf  func(*fleet.Pod) *trust.Leaf
	Trust map[fleet.Mesh]Trust
	// Drift holds the settings in which a pod's proxy differs from that of a dry run.
	Drift map[types.UID][]string
	// Gates holds the readiness gates that a workload needs and that a dry run got.
	Gates map[fleet.Ref][]string
	// Forced returns the time of the latest forcing event that covers the workload.
	Forced func(*fleet.Namespace, *fleet.Workload, fleet.Mesh) time.Time
}

// Trust is a mesh's certificates with the verdict on them.
type Trust struct {
	Certificates
	Verdict trust.Verdict
}

// Holder describes a meshed pod to package trust.
func (e Evidence) Holder(p *fleet.Pod, c Certificates) trust.Holder {
	h := trust.Holder{Anchors: p.Proxy.Anchors, Started: p.ProxyStarted, Earlier: p.Version < c.Version}
	if e.Leaf != nil {
		h.Leaf = e.Leaf(p)
	}
	return h
}

// Finding is the diagnosis of one workload.
type Finding struct {
	// Mesh is the one that a new pod would join, else the one that its pods are in, else empty.
	Mesh    fleet.Mesh
	Expect  Expectation
	Reasons []contract.Reason
	// From is what the first stale pod runs.
	From  string
	Stale []*fleet.Pod
	// Fields names the settings behind proxy-config.
	Fields []string
	// Doubt is a reason not to restart that nothing waives; Unasked, a loss of the proxy that no one chose.
	Doubt, Unasked *contract.Hold
	// Unreadable is set when a proxy's image names no version.
	Unreadable bool
}

// Has reports whether any of the reasons applies.
func (f Finding) Has(reasons ...contract.Reason) bool {
	return slices.ContainsFunc(reasons, func(r contract.Reason) bool { return slices.Contains(f.Reasons, r) })
}

// To names what a new pod would run.
func (f Finding) To() string {
	if !f.Expect.Inject {
		return ""
	}
	return Describe(f.Expect.Version, f.Expect.Revision)
}

// Diagnose judges every live pod of the workload against what a new pod would get.
func (s Set) Diagnose(ns *fleet.Namespace, w *fleet.Workload, e Evidence, now time.Time) Finding {
	d := diagnosis{Evidence: e, ns: ns, workload: w, now: now, expected: map[fleet.Mesh]Expectation{}}
	for _, m := range s {
		expectation := m.Expect(ns, &w.Template)
		d.expected[m.Name()] = expectation
		if expectation.Inject && d.Mesh == "" {
			d.Mesh = m.Name()
			d.Expect = expectation
		}
	}
	for _, p := range w.Live() {
		d.note(p, append(d.proxyReasons(p), d.gateReasons(p)...))
	}
	for _, m := range s {
		if d.Mesh == "" || d.Mesh == m.Name() {
			d.Doubt = cmp.Or(d.Doubt, d.expected[m.Name()].Doubt)
		}
	}
	slices.SortFunc(d.Reasons, func(a, b contract.Reason) int {
		return cmp.Compare(slices.Index(contract.Reasons, a), slices.Index(contract.Reasons, b))
	})
	return d.Finding
}

type diagnosis struct {
	Finding
	Evidence
	ns       *fleet.Namespace
	workload *fleet.Workload
	expected map[fleet.Mesh]Expectation
	now      time.Time
}

func (d *diagnosis) note(p *fleet.Pod, reasons []contract.Reason) {
	if len(reasons) == 0 {
		return
	}
	d.Stale = append(d.Stale, p)
	if d.From == "" && p.Proxy != nil {
		d.From = Describe(VersionOf(p.Proxy), p.Proxy.Revision)
	}
	for _, reason := range reasons {
		if !d.Has(reason) {
			d.Reasons = append(d.Reasons, reason)
		}
	}
}

func (d *diagnosis) proxyReasons(p *fleet.Pod) []contract.Reason {
	switch {
	case p.Proxy == nil && d.Expect.Inject:
		return []contract.Reason{contract.ProxyMissing}
	case p.Proxy == nil:
		return nil
	case d.Expect.Inject && p.Proxy.Mesh == d.Mesh:
		return d.meshedReasons(p)
	case d.Expect.Inject:
		return []contract.Reason{contract.ProxyMissing, d.leaving(p)}
	}
	d.Mesh = p.Proxy.Mesh
	d.Expect = d.expected[p.Proxy.Mesh]
	return []contract.Reason{d.leaving(p)}
}

// leaving judges a pod whose successor would not have its proxy.
func (d *diagnosis) leaving(p *fleet.Pod) contract.Reason {
	e := d.expected[p.Proxy.Mesh]
	d.Doubt = cmp.Or(d.Doubt, e.Doubt)
	if e.Doubt != nil && e.Doubt.Cause != contract.Unmesh {
		// The workload means to be meshed, so this is no unmesh.
		return contract.ProxyOutdated
	}
	if e.Inject {
		e.Because = "the " + string(d.Mesh) + " injector sees the pod first"
	}
	if !e.Explicit {
		d.Unasked = &contract.Hold{
			Cause:    contract.Unmesh,
			Detail:   "a new pod would lose its " + string(p.Proxy.Mesh) + " proxy: " + e.Because,
			NextStep: "Restore the injection setting; or, to leave the mesh, disable injection explicitly or allow unmesh.",
		}
	}
	return contract.ProxyUnmesh
}

func (d *diagnosis) meshedReasons(p *fleet.Pod) (reasons []contract.Reason) {
	t := d.Trust[d.Mesh]
	holder := d.Holder(p, t.Certificates)
	if d.Expect.ControlPlane {
		// Its version is the installer's business. Its identity service reads the anchors once.
		if holder.Predates(t.Verdict.Memory.Changed) {
			reasons = append(reasons, contract.CertRotated)
		}
		return append(reasons, d.leafReasons(holder.Leaf)...)
	}
	d.Unreadable = d.Unreadable || !versionKnown(VersionOf(p.Proxy), d.Expect.Version)
	reasons = d.Expect.Differences(p.Proxy)
	if len(d.Drift[p.UID]) > 0 && len(reasons) == 0 {
		reasons = append(reasons, contract.ProxyConfig)
		d.Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Fields, d.Drift[p.UID]))))
	}
	if d.Expect.Anchors == nil && holder.Missed(t.Verdict.Memory.Changed, t.LeafLifetime, d.now) {
		reasons = append(reasons, contract.CertRotated)
	}
	reasons = append(reasons, d.leafReasons(holder.Leaf)...)
	if d.Forced != nil && olderThan(p, d.Forced(d.ns, d.workload, d.Mesh)) {
		reasons = append(reasons, contract.Force)
	}
	return reasons
}

func (d *diagnosis) leafReasons(leaf *trust.Leaf) (reasons []contract.Reason) {
	if leaf != nil && d.Trust[d.Mesh].Verdict.Rotated[leaf.Issuer] {
		reasons = append(reasons, contract.IssuerRotated)
	}
	if leaf != nil && leaf.Expired(d.now) {
		reasons = append(reasons, contract.CertExpired)
	}
	return reasons
}

// olderThan also goes by the pod's restart stamp, which is finer than its age and from our own clock.
func olderThan(p *fleet.Pod, t time.Time) bool {
	if !p.Created.Before(t) {
		return false
	}
	stamped, _ := time.Parse(time.RFC3339, p.Stamp)
	return !stamped.After(t) || stamped.Sub(p.Created) > time.Minute
}

func (d *diagnosis) gateReasons(p *fleet.Pod) []contract.Reason {
	if len(Lacks(p, d.Gates[d.workload.Ref])) > 0 {
		return []contract.Reason{contract.GateMissing}
	}
	return nil
}

// Lacks returns those of the gates that the pod does not have.
func Lacks(p *fleet.Pod, gates []string) []string {
	return slices.DeleteFunc(slices.Clone(gates), func(gate string) bool { return slices.Contains(p.Gates, gate) })
}

// Differences returns the reasons that a proxy's spec shows.
func (e Expectation) Differences(p *fleet.Proxy) (reasons []contract.Reason) {
	if !SameVersion(VersionOf(p), e.Version) || p.Revision != e.Revision {
		reasons = append(reasons, contract.ProxyOutdated)
	}
	if p.Anchors != nil && e.Anchors != nil && p.Anchors.ID != e.Anchors.ID {
		reasons = append(reasons, contract.CertRotated)
	}
	return reasons
}
