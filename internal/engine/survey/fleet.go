package survey

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/scope"
)

// fewNamespaces is up to how many matches of a glob or selector are read one by one, and not with the whole cluster.
const fewNamespaces = 20

// readFleet reads no more of the cluster than the scope needs.
func (v *Surveyor) readFleet(ctx context.Context, s *Survey) error {
	in := v.Settings.Scope
	// Those with an attempt in the state are read whatever the scope, so that a narrow pass counts restarts in
	// progress and failures as a wide one would.
	extra := lo.Map(s.Planner.State.Entries, func(e ledger.Entry, _ int) string { return e.Workload.Namespace })
	named := literal(in)
	if named != nil {
		named = slices.Compact(slices.Sorted(slices.Values(slices.Concat(named, extra))))
	}
	namespaces, err := v.Source.Namespaces(ctx, s.Reducer, named)
	if err != nil {
		return err
	}
	v.checkAsked(s, namespaces)
	wanted := []string{}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		if ns := namespaces[name]; ns == nil || in.HasNamespace(name, ns.Labels) || slices.Contains(extra, name) {
			wanted = append(wanted, name)
		}
	}
	if named == nil && (!in.Narrowed() || len(wanted) > fewNamespaces) {
		wanted = nil
	}
	return v.readSnapshot(ctx, s, namespaces, wanted)
}

// readWhole replaces a narrow snapshot with one of the whole cluster.
func (v *Surveyor) readWhole(ctx context.Context, s *Survey) error {
	namespaces, err := v.Source.Namespaces(ctx, s.Reducer, nil)
	if err != nil {
		return err
	}
	return v.readSnapshot(ctx, s, namespaces, nil)
}

func (v *Surveyor) readSnapshot(ctx context.Context, s *Survey, namespaces map[string]*fleet.Namespace, wanted []string) error {
	snapshot, err := v.Source.Snapshot(ctx, s.Reducer, wanted)
	if err != nil {
		return err
	}
	for _, name := range wanted {
		// Without its labels and annotations, nothing in a namespace can be judged.
		if namespaces[name] == nil && !slices.Contains(snapshot.Forbidden, name) {
			snapshot.Forbidden = append(snapshot.Forbidden, name)
			snapshot.Gaps = append(snapshot.Gaps, fmt.Sprintf("namespace %s was not read: the right to get it is missing; grant it, as the roles in deploy/base do", name))
		}
	}
	snapshot.Namespaces = namespaces
	s.Snapshot = snapshot
	return nil
}

// literal returns the scope's namespaces if they are all named outright, else nil.
func literal(in scope.Scope) []string {
	for _, patterns := range [][]string{in.Within, in.Namespaces} {
		if len(patterns) > 0 && !slices.ContainsFunc(patterns, scope.IsGlob) {
			return patterns
		}
	}
	return nil
}

// checkAsked speaks up where the pass covers less than someone thinks.
func (v *Surveyor) checkAsked(s *Survey, namespaces map[string]*fleet.Namespace) {
	in := v.Settings.Scope
	names := slices.Sorted(maps.Keys(namespaces))
	for _, pattern := range in.Asked() {
		ns, exists := namespaces[pattern]
		switch {
		case scope.IsGlob(pattern):
			if !slices.ContainsFunc(names, func(name string) bool { return scope.Match(pattern, name) }) {
				s.Warnings = append(s.Warnings, "no namespace matches "+pattern)
			}
		case !exists:
			hint := ""
			if near, ok := words.Nearest(pattern, names); ok {
				hint = " (did you mean " + near + "?)"
			}
			s.Gaps = append(s.Gaps, fmt.Sprintf("namespace %s does not exist%s; check its name", pattern, hint))
		case ns != nil && !in.HasNamespace(ns.Name, ns.Labels):
			s.Warnings = append(s.Warnings, fmt.Sprintf("namespace %s is asked for, but REMESH_NAMESPACES, REMESH_EXCLUDE_NAMESPACES or REMESH_NAMESPACE_SELECTOR leaves it out", pattern))
		}
	}
}
