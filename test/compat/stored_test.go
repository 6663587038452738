package compat_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// stored is what the release's binary left in a cluster. testdata/stored/README.md says how each came about.
type stored struct {
	State     map[string]string
	Workloads map[string]struct{ UID, Attempt, Stamp string }
	// Roots is the mesh's bundle at the time, and IssuerRoot the root above its issuer, in PEM.
	Roots      []string
	IssuerRoot string
}

func openStored(t *testing.T, name string) (stored, ledger.State) {
	t.Helper()
	var s stored
	must(t, json.Unmarshal([]byte(readFile(t, filepath.Join("testdata", "stored", name+".json"))), &s))
	state, err := ledger.Decode(s.State)
	must(t, err)
	if state.Damaged || len(s.Workloads) == 0 {
		t.Fatalf("%s reads as damaged or empty", name)
	}
	return s, state
}

func openAttempt(t *testing.T, annotation string) ledger.Attempt {
	t.Helper()
	attempt, damaged := ledger.LastAttempt(&fleet.Workload{Annotations: map[string]string{"remesh.dev/attempt": annotation}})
	if damaged {
		t.Fatalf("this attempt reads as damaged: %s", annotation)
	}
	return attempt
}

var storedMeshes = map[string]fleet.Mesh{"linkerd-upgrade": "linkerd", "linkerd-rotation": "linkerd", "istio-rotation": "istio"}

func TestStoredStateIsWrittenBackWhole(t *testing.T) {
	for name := range storedMeshes {
		s, state := openStored(t, name)
		again, err := state.Encode()
		must(t, err)
		if !maps.Equal(again, s.State) {
			t.Errorf("%s comes back as\n%v\nwant\n%v", name, again, s.State)
		}
	}
}

func TestStoredAttemptsAreWrittenBackWholeAndMatchTheirStamps(t *testing.T) {
	for name := range storedMeshes {
		s, _ := openStored(t, name)
		for workload, marks := range s.Workloads {
			attempt := openAttempt(t, marks.Attempt)
			again, err := json.Marshal(attempt)
			must(t, err)
			if string(again) != marks.Attempt {
				t.Errorf("%s: %s comes back as\n%s\nwant\n%s", name, workload, again, marks.Attempt)
			}
			if marks.Stamp != "" && attempt.Stamp() != marks.Stamp {
				t.Errorf("%s: %s has the stamp %s, want %s", name, workload, attempt.Stamp(), marks.Stamp)
			}
		}
	}
}

// If roots were named otherwise, the first pass after an upgrade of remesh would take that for a rotation.
func TestRootsKeepTheNamesThatTheyWereStoredUnder(t *testing.T) {
	for name, mesh := range storedMeshes {
		s, state := openStored(t, name)
		memory := state.Trust[mesh]
		bundle := trust.ParseBundle(strings.Join(s.Roots, ""))
		ids := map[fleet.Mesh]string{"linkerd": bundle.ID, "istio": bundle.KeysID()}
		if memory.Bundle != ids[mesh] {
			t.Errorf("%s: the bundle is no longer named %s", name, memory.Bundle)
		}
		if !slices.Equal(slices.Sorted(maps.Keys(memory.FirstSeen)), bundle.Fingerprints()) {
			t.Errorf("%s: the roots are now named %v, want the keys of %v", name, bundle.Fingerprints(), memory.FirstSeen)
		}
		if s.IssuerRoot != "" && memory.IssuerRoot != trust.ParseBundle(s.IssuerRoot).Roots[0].Key {
			t.Errorf("%s: the issuer's root is no longer named %s", name, memory.IssuerRoot)
		}
	}
}

func TestAnInterruptedUpgradeKeepsItsMeaning(t *testing.T) {
	s, state := openStored(t, "linkerd-upgrade")
	for workload, method := range map[string]ledger.Method{"done": ledger.Restamp, "evicted": ledger.Evict, "argo": ledger.RestartAt} {
		attempt := openAttempt(t, s.Workloads[workload].Attempt)
		if attempt.Method != method {
			t.Errorf("%s was restarted by %q, want %q", workload, attempt.Method, method)
		}
	}
	if state.Paused == "" {
		t.Error("the pause is lost")
	}

	slow := state.Entry(fleet.Ref{Namespace: "shop", Kind: "Deployment", Name: "slow"})
	if slow == nil || slow.Failure != nil || string(slow.UID) != s.Workloads["slow"].UID {
		t.Errorf("the restart in flight reads as %+v", slow)
	}
	broken := state.Entry(fleet.Ref{Namespace: "shop", Kind: "Deployment", Name: "broken"})
	if broken == nil || broken.Failure == nil || broken.Failure.Cause.Result() != "failed" || broken.Failure.Cleared {
		t.Errorf("the failure reads as %+v", broken)
	}

	force := state.Forces[0]
	for namespace, covered := range map[string]bool{"forced": true, "shop": false} {
		at := state.Forced(&fleet.Namespace{Name: namespace}, &fleet.Workload{}, "linkerd", force.Seen)
		if at.IsZero() == covered {
			t.Errorf("the forcing event covers %s: %t, want %t", namespace, !covered, covered)
		}
	}
}
