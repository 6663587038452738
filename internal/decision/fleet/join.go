package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
)

// Parts is what the lists of a reading yield, before pods are joined to their workloads.
type Parts struct {
	Pods      []*Pod
	Workloads []*Workload
	// SetOwners holds the owner of each ReplicaSet that belongs to a Deployment or a Rollout, by the set's UID.
	SetOwners map[types.UID]types.UID
}

// Join gives each workload its pods, and returns the workloads in a stable order with the pods that found none.
func Join(parts Parts) (workloads []*Workload, strays []*Pod) {
	byUID := lo.KeyBy(withTemplates(parts.Workloads), func(w *Workload) types.UID { return w.UID })
	for _, p := range parts.Pods {
		var w *Workload
		if p.Intent != nil {
			w = byUID[p.Intent.UID]
			if w == nil {
				w = p.Intent
				byUID[p.Intent.UID] = p.Intent
			}
			p.Intent = nil
		} else {
			w = cmp.Or(byUID[p.Owner.UID], byUID[parts.SetOwners[p.Owner.UID]])
		}
		if w == nil {
			strays = append(strays, p)
			continue
		}
		w.Pods = append(w.Pods, p)
	}
	return slices.SortedFunc(maps.Values(byUID), func(a, b *Workload) int { return a.Compare(b.Ref) }), strays
}

// withTemplates resolves workloadRef. A Rollout whose Deployment is gone has no template to judge by, and is left out.
func withTemplates(workloads []*Workload) (resolved []*Workload) {
	var deployments map[Ref]*Workload
	for _, w := range workloads {
		if w.TemplateFrom != "" {
			if deployments == nil {
				deployments = lo.KeyBy(workloads, func(w *Workload) Ref { return w.Ref })
			}
			from := deployments[Ref{Namespace: w.Namespace, Kind: Deployment, Name: w.TemplateFrom}]
			if from == nil {
				continue
			}
			w = w.Borrow(from)
		}
		resolved = append(resolved, w)
	}
	return resolved
}
