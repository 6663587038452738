package proxy

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Match chooses requests.
type Match func(*http.Request) bool

// All chooses the requests that pass every match, asking them in order; with none, every request.
func All(matches ...Match) Match {
	return func(r *http.Request) bool {
		return !slices.ContainsFunc(matches, func(match Match) bool { return !match(r) })
	}
}

// Not chooses the other requests.
func Not(match Match) Match { return func(r *http.Request) bool { return !match(r) } }

// Watches chooses watches.
func Watches(r *http.Request) bool { return r.URL.Query().Has("watch") }

// Lists chooses the pages of lists.
func Lists(r *http.Request) bool { return r.URL.Query().Has("limit") }

// LaterPages chooses the pages of a list after its first.
func LaterPages(r *http.Request) bool { return r.URL.Query().Has("continue") }

// Writes chooses all but reads.
func Writes(r *http.Request) bool { return r.Method != http.MethodGet }

// Patches chooses patches, which remesh sends only to restart a workload.
func Patches(r *http.Request) bool { return r.Method == http.MethodPatch }

// DryRuns chooses dry runs.
func DryRuns(r *http.Request) bool { return r.URL.Query().Has("dryRun") }

// Path chooses the requests whose path has these whole segments.
func Path(segments string) Match {
	return func(r *http.Request) bool { return strings.Contains(r.URL.Path+"/", "/"+segments+"/") }
}

// First chooses the first n requests that it is asked about.
func First(n int64) Match {
	var count atomic.Int64
	return func(*http.Request) bool { return count.Add(1) <= n }
}

// FirstOfEach chooses the first request of each method and path, and the first watch of that path.
func FirstOfEach() Match {
	type sort struct {
		method, path string
		watch        bool
	}
	var seen sync.Map
	return func(r *http.Request) bool {
		_, again := seen.LoadOrStore(sort{r.Method, r.URL.Path, Watches(r)}, true)
		return !again
	}
}
