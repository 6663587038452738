package routes

import (
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// OfWorkload returns the exposure of a workload's live pods and of its next one. The template alone would
// not do: a Service may select by a StatefulSet's pod name, or by the hash that Argo Rollouts adds.
func (ix *Index) OfWorkload(w *fleet.Workload) Exposure {
	e := ix.Of(w.Namespace, w.Template.Labels)
	for _, pod := range w.Live() {
		e.add(ix.Of(w.Namespace, pod.Labels))
	}
	return e.sorted()
}

// Lack is the gates that a workload's live pods need and do not have.
type Lack struct {
	// Common gates are needed by every pod of the template, so a dry run can show whether a restart brings them.
	Common []string
	// Particular ones are needed for labels that only some pods have, and a dry run's pod does not.
	Particular []string
}

// Lack returns the gates that the workload is missing.
func (ix *Index) Lack(w *fleet.Workload) Lack {
	var lack Lack
	common := ix.Gates(w.Namespace, w.Template.Labels)
	for _, pod := range w.Live() {
		for _, gate := range ix.Gates(w.Namespace, pod.Labels) {
			switch {
			case slices.Contains(pod.Gates, gate):
			case slices.Contains(common, gate):
				lack.Common = append(lack.Common, gate)
			default:
				lack.Particular = append(lack.Particular, gate)
			}
		}
	}
	return Lack{Common: set(lack.Common), Particular: set(lack.Particular)}
}
