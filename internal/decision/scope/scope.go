// Package scope decides which namespaces and workloads a pass may touch.
package scope

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Scope is stored with each forcing event, so its JSON form is part of the state's format.
type Scope struct {
	// Namespaces holds names or globs; none means all.
	Namespaces []string `json:"namespaces,omitempty"`
	// Within narrows Namespaces further, on behalf of an event.
	Within            []string `json:"within,omitempty"`
	Exclude           []string `json:"exclude,omitempty"`
	NamespaceSelector Selector `json:"namespaceSelector,omitzero"`
	Selector          Selector `json:"selector,omitzero"`
	// Mesh limits the pass to one mesh.
	Mesh string `json:"mesh,omitempty"`
}

// HasNamespace reports whether a namespace with this name and these labels is in scope.
func (s Scope) HasNamespace(name string, set map[string]string) bool {
	return s.Permits(name) && (len(s.Within) == 0 || matchAny(s.Within, name)) && s.NamespaceSelector.Matches(set)
}

// Permits reports whether the configured names admit a namespace, whatever its labels.
func (s Scope) Permits(name string) bool {
	return !matchAny(s.Exclude, name) && (len(s.Namespaces) == 0 || matchAny(s.Namespaces, name))
}

// HasMesh reports whether the pass covers the mesh.
func (s Scope) HasMesh(mesh string) bool { return s.Mesh == "" || s.Mesh == mesh }

// Narrowed reports whether the scope picks namespaces, as opposed to leaving some out.
func (s Scope) Narrowed() bool {
	picks := func(patterns []string) bool { return len(patterns) > 0 && !slices.Contains(patterns, "*") }
	return picks(s.Namespaces) || picks(s.Within) || !s.NamespaceSelector.IsZero()
}

// Asked returns the names and globs that the pass was asked for: the event's, else the configured ones.
func (s Scope) Asked() []string {
	if len(s.Within) > 0 {
		return s.Within
	}
	return s.Namespaces
}

// IsGlob reports whether a pattern can match more than one name.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// Match reports whether a name or glob matches the namespace.
func Match(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok
}

func matchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, name) })
}

// CheckPattern refuses what can match no namespace.
func CheckPattern(pattern string) error {
	if IsGlob(pattern) {
		if _, err := path.Match(pattern, ""); err != nil || strings.Trim(pattern, "abcdefghijklmnopqrstuvwxyz0123456789-*?[]^") != "" {
			return fmt.Errorf("%q is not a glob of namespace names; write it like team-*", pattern)
		}
		return nil
	}
	if len(validation.IsDNS1123Label(pattern)) > 0 {
		return fmt.Errorf("%q is not a namespace name; use lower-case letters, digits and hyphens", pattern)
	}
	return nil
}

// Selector is a label selector that is stored as its text. The zero value matches everything.
type Selector struct {
	parsed labels.Selector
}

// IsZero reports whether the selector matches everything.
func (s Selector) IsZero() bool { return s.parsed == nil || s.parsed.Empty() }

// Matches reports whether the labels satisfy the selector.
func (s Selector) Matches(set map[string]string) bool {
	return s.IsZero() || s.parsed.Matches(labels.Set(set))
}

// MarshalText gives the selector in kubectl's syntax.
func (s Selector) MarshalText() ([]byte, error) {
	if s.IsZero() {
		return nil, nil
	}
	return []byte(s.parsed.String()), nil
}

// UnmarshalText reads kubectl's syntax.
func (s *Selector) UnmarshalText(text []byte) error {
	parsed, err := labels.Parse(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a label selector; write it like tier=web,env!=dev", text)
	}
	s.parsed = parsed
	return nil
}
