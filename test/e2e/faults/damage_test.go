package faults_test

import (
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

// adopt runs the pass after one that ended midway, and lets b and c go on once it has counted them.
func (w *world) adopt(release func()) rig.Result {
	w.T.Helper()
	pass := w.StartRun()
	w.Eventually("two restarts to be adopted", func() bool { return strings.Count(pass.Stderr(), "restart adopted") == 2 })
	release()
	return pass.Wait()
}

func TestDamagedAttemptRecordsRestartNothingTwice(t *testing.T) {
	w := newWorld(t, four)
	pass, release := w.midway()
	w.kill(pass)
	w.damageRecord("a", "[]")
	w.damageRecord("b", `{"v":1,"at":"2026-`)
	w.damageRecord("c", `{"v":1}`)
	w.damageRecord("d", "\x01 not JSON")

	got := w.adopt(release)
	w.expectRestarted(got, "b", "c", "d")
	w.Contains(got.Warned(), "remesh.dev/attempt is damaged")
	w.expectWell(four...)
}

var damagedStates = []string{
	`{"v":1,"attempts":[{"workl`, ``, `null`, `{"v":1,"attempts":7}`,
	`{"v":1,"attempts":[{},null]}`, `{"v":1,"attempts":[{"workload":{"namespace":"../x","kind":"Deployment","name":"b"}}]}`,
	`{"v":1,"forces":[{}],"trust":{"linkerd":null},"verified":[null]}`,
}

func TestADamagedStateIsRebuiltFromTheWorkloads(t *testing.T) {
	w := newWorld(t, four)
	pass, release := w.midway()
	w.kill(pass)
	for _, text := range damagedStates {
		w.damageState(text)
		w.Expect(w.Plan("-n", "shop"), contract.Incomplete, "b deferred rollout-in-progress", "c deferred rollout-in-progress", "d planned")
	}
	w.damageState(damagedStates[0])

	got := w.adopt(func() {
		w.damageState(damagedStates[1])
		release()
	})
	w.expectRestarted(got, "b", "c", "d")
	w.Contains(got.Warned(), "remesh-state is damaged")
	w.expectWell(four...)
	if again := w.Run(); again.Outcome != contract.Converged || strings.Contains(again.Warned(), "damaged") {
		t.Errorf("the state was not mended: %s %s", again.Message, again.Warned())
	}
}
