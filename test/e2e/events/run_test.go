package events

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/schematest"
)

func terminationLog(t *testing.T) (variable string, read func() string) {
	path := writeFile(t, "termination-log", "")
	return "REMESH_TERMINATION_LOG=" + path, func() string {
		text, _ := os.ReadFile(path)
		return string(text)
	}
}

func TestAJobSinksJobSucceedsOnlyOnceItsPassHasEndedAndReported(t *testing.T) {
	r := rig.New(t)
	holdRestart(r, peers.NewShop(r.Bed))
	sink := peers.NewSink(t)
	termination, lastWord := terminationLog(t)
	mounted := filepath.Dir(writeFile(t, "event", structured("dev.remesh.mesh-upgraded", "job", `{"namespaces":"shop"}`)))
	r.Env = with(r.Env, "K_EVENT_PATH="+mounted, "K_SINK="+sink.URL, termination)

	drained := r.StartRun()
	awaitRestart(r)
	drained.Signal(syscall.SIGTERM)
	wantExit(t, drained.Wait(), 1, "interrupted")
	sink.Next(t)

	r.ClearRule("hold")
	got := r.Run()
	if _, summary := sink.Next(t); got.Exit != 0 || summary.PassID != got.PassID || summary.Trigger.ID != "job" {
		t.Errorf("exit status %d, and the sink has %+v", got.Exit, summary)
	}
	r.ExpectPatched("web")
	r.Contains(lastWord(), "converged: ", got.PassID)
	if err := schematest.Check(t, schematest.Summary, []byte(got.Stdout)); err != nil {
		t.Error(err)
	}

	sink.Refuse.Store(true)
	got = r.Run()
	wantExit(t, got, 1, `"summary":{"schemaVersion":1,"passId":"`+got.PassID)
	r.Contains(lastWord(), "the sink did not take the summary")
}

func TestRunRefusesABadEventBeforeAnyClusterCall(t *testing.T) {
	termination, lastWord := terminationLog(t)
	env := []string{termination, "REMESH_NAMESPACES=shop"}
	for text, event := range map[string]string{
		"is not JSON":          "",
		"is not accepted":      structured("other", "1", "null"),
		`"namespace"`:          structured("timer", "1", `{"namespace":"shop"}`),
		"bank not permitted":   structured("timer", "1", `{"namespaces":"bank"}`),
		"REMESH_ALLOW_FORCE":   structured("timer", "1", `{"force":true}`),
		"is larger than 2 MiB": structured("timer", "1", "{}") + strings.Repeat(" ", 2<<20),
	} {
		got := rig.Start(t, env, event, "run", "--event", "-").Wait()
		wantExit(t, got, contract.ExitBadInput, text)
		if got.Stdout != "" || strings.Count(got.Stderr, "\n") != 1 || !strings.Contains(lastWord(), text) {
			t.Errorf("got %+v, and the termination message %q", got, lastWord())
		}
	}
	wantExit(t, rig.Start(t, env, "", "run", "--event", "").Wait(), 2, "--event is empty")
	wantExit(t, rig.Start(t, with(env, "K_EVENT_PATH="+t.TempDir()), "", "run").Wait(), 2, "cannot read the event")
	wantExit(t, rig.Start(t, env, structured("dev.remesh.pass.finished", "1", "{}"), "run", "--event", "-").Wait(), 0, "starts no pass")
}
