package pass

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// copyBundle copies TRUST_BUNDLE into the namespaces that need it, before any pod is restarted that may mount it.
func (p *Pass) copyBundle(ctx context.Context, r *round) {
	source := fleet.ObjectName(p.settings.TrustBundle)
	if source.Name == "" {
		return
	}
	into := slices.DeleteFunc(r.survey.Planner.MeshedNamespaces(r.survey.Snapshot), func(name string) bool { return name == source.Namespace })
	written, failed, err := p.lease.Writer.CopyBundle(ctx, source, into)
	if err != nil {
		r.gaps = append(r.gaps, fmt.Sprintf("TRUST_BUNDLE is not copied, and its copies stay as they are: %v; restore it", err))
	}
	for _, namespace := range written {
		p.log.Info().Str("namespace", namespace).Str("configMap", source.Name).Msg("trust bundle copied")
	}
	for _, namespace := range slices.Sorted(maps.Keys(failed)) {
		r.warnings = append(r.warnings, fmt.Sprintf("ConfigMap %s in namespace %s is not a current copy of TRUST_BUNDLE: %v", source.Name, namespace, failed[namespace]))
	}
}
