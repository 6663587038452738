// Package events tests the ways in and out, with the built binary on the test bed.
package events

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
)

func TestMain(m *testing.M) { rig.Main(m) }

const traceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func structured(eventType, id, data string) string {
	return `{"specversion":"1.0","source":"test","type":"` + eventType + `","id":"` + id + `","data":` + data + `}`
}

func with(env []string, more ...string) []string { return slices.Concat(env, more) }

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantStatus(t *testing.T, got peers.Answer, status int, text string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Body, text) || (status == 429 || status == 503) != (got.Header.Get("Retry-After") != "") {
		t.Fatalf("got %+v, want a %d with %q", got, status, text)
	}
}

func replyOf(t *testing.T, got peers.Answer) (summary contract.Summary) {
	t.Helper()
	if err := json.Unmarshal([]byte(got.Body), &summary); err != nil || got.Status != 200 || got.Header.Get("Ce-Id") != summary.PassID {
		t.Fatalf("got %+v, want a summary event", got)
	}
	return summary
}

func wantExit(t *testing.T, got rig.Result, status int, text string) {
	t.Helper()
	if got.Exit != status || !strings.Contains(got.Stderr, text) {
		t.Fatalf("exit status %d, want %d with %q in:\n%s", got.Exit, status, text, got.Stderr)
	}
}

// holdRestart makes shop/web stale, and keeps its next pod from starting until the rule "hold" is cleared.
func holdRestart(r *rig.Rig, shop *peers.Shop) {
	r.SetRule("hold", testbed.WithProxy(shop.Outdate()), testbed.Behavior{Hold: true})
}

func awaitRestart(r *rig.Rig) {
	r.T.Helper()
	r.Eventually("the restart to begin", func() bool { return len(r.Pods("shop", "web")) == 2 })
}
