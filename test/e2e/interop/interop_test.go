//go:build interop

// Package interop has the JavaScript SDK exchange events with remesh. Run it with .ci/interop.
package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTheJavaScriptSDKIsUnderstoodInBothModesAndReadsTheSummary(t *testing.T) {
	r := rig.New(t)
	peers.NewShop(r.Bed).Outdate()
	node := exec.CommandContext(t.Context(), "node", "client.js", peers.Serve(t, r.Env, "serve").URL)
	node.Stderr = os.Stderr
	printed, err := node.Output()
	r.Must(err)
	var replies struct{ Binary, Structured event.Event }
	r.Must(json.Unmarshal(printed, &replies))

	planned := peers.SummaryIn(t, replies.Binary)
	restarted := peers.SummaryIn(t, replies.Structured)
	r.Expect(rig.Result{Summary: planned}, contract.Incomplete, "web planned")
	r.Expect(rig.Result{Summary: restarted}, contract.Converged, "web restarted")
	r.Same("triggers", []string{planned.Trigger.ID, restarted.Trigger.ID}, "binary", "structured")
}
