package pass

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// distribute copies TRUST_BUNDLE into the namespaces that need it, before any pod is restarted that may mount it.
func (p *pass) distribute(ctx context.Context, s *survey) {
	source := fleet.ObjectName(p.settings.TrustBundle)
	if source.Name == "" {
		return
	}
	into := slices.DeleteFunc(s.planner.MeshedNamespaces(s.snapshot), func(name string) bool { return name == source.Namespace })
	written, failed, err := p.lock.CopyBundle(ctx, source, into)
	if err != nil {
		s.gaps = append(s.gaps, fmt.Sprintf("TRUST_BUNDLE is not copied, and its copies stay as they are: %v; restore it", err))
	}
	for _, namespace := range written {
		p.log.Info().Str("namespace", namespace).Str("configMap", source.Name).Msg("trust bundle copied")
	}
	for _, namespace := range slices.Sorted(maps.Keys(failed)) {
		s.warnings = append(s.warnings, fmt.Sprintf("ConfigMap %s in namespace %s is not a current copy of TRUST_BUNDLE: %v", source.Name, namespace, failed[namespace]))
	}
}
