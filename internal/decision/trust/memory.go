package trust

import (
	"slices"
	"time"
)

// Memory is what passes keep about one mesh's certificates. It is stored in remesh-state.
type Memory struct {
	// Bundle identifies the set of roots last seen, and Changed is when it replaced another.
	Bundle  string    `json:"bundle,omitempty"`
	Changed time.Time `json:"changed,omitzero"`
	// Edited dates a set of several roots that the first pass found already in place. It becomes Changed when
	// an event confirms that it was a rotation.
	Edited time.Time `json:"edited,omitzero"`
	// Seen is when a pass first saw this set.
	Seen time.Time `json:"seen,omitzero"`
	// FirstSeen has the same for each root in the set, by fingerprint.
	FirstSeen map[string]time.Time `json:"firstSeen,omitempty"`

	// IssuerRoot is the Key of the root above the issuer, since IssuerSeen.
	IssuerRoot string    `json:"issuerRoot,omitempty"`
	IssuerSeen time.Time `json:"issuerSeen,omitzero"`
	// FormerRoots lists the Keys of the bundle's roots that were above an earlier issuer.
	FormerRoots []string `json:"formerRoots,omitempty"`
	// Trusted is set once a look at the whole mesh found every restartable pod trusting IssuerRoot.
	Trusted bool `json:"trusted,omitempty"`
	// Down is set while restarts mend a mesh in which no workload trusted IssuerRoot. Without it, the
	// first pod mended would make the rest look like an unsafe step.
	Down bool `json:"down,omitempty"`
}

// sawBundle notes the current set of roots. changed is the best guess at when the set came to be, and
// zero if nothing says that it replaced another.
func (m Memory) sawBundle(id string, b *Bundle, changed, now time.Time) Memory {
	if m.Bundle != id {
		m.Bundle = id
		m.Changed = changed
		m.Edited = time.Time{}
		m.Seen = now
	}
	seen := make(map[string]time.Time, len(b.Roots))
	for _, root := range b.Roots {
		seen[root.Fingerprint] = m.FirstSeen[root.Fingerprint]
		if seen[root.Fingerprint].IsZero() {
			seen[root.Fingerprint] = now
		}
	}
	m.FirstSeen = seen
	m.FormerRoots = slices.DeleteFunc(slices.Clone(m.FormerRoots), func(key string) bool {
		return !slices.ContainsFunc(b.Roots, func(r Root) bool { return r.Key == key })
	})
	return m
}

func (m Memory) sawIssuerRoot(key string, now time.Time) Memory {
	if m.IssuerRoot == key {
		return m
	}
	// An issuer that was switched to early, and back, leaves its root an incoming one.
	if m.Trusted && !slices.Contains(m.FormerRoots, m.IssuerRoot) {
		m.FormerRoots = append(slices.Clone(m.FormerRoots), m.IssuerRoot)
	}
	m.IssuerRoot = key
	m.IssuerSeen = now
	m.Trusted = false
	m.Down = false
	return m
}

// changeTime dates a change of bundle by its ConfigMap, unless that date cannot be right.
func changeTime(modified, lastSeen, now time.Time) time.Time {
	if modified.IsZero() || modified.After(now) || modified.Before(lastSeen.Truncate(time.Second)) {
		return now
	}
	return modified
}
