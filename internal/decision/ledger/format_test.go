package ledger_test

import (
	"encoding/json"
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
)

// Clusters hold these as releases wrote them. They must open whole for good, so they are never edited.
const (
	attemptV1 = `{"v":1,"at":"2027-01-01T10:00:00.5Z","passId":"p","target":{"mesh":"istio","version":"1.29.6","revision":"canary","anchors":"aa","issuerRoot":"bb"},` +
		`"reasons":["proxy-outdated"],"from":"1.29.5","method":"rollout","mend":true,"again":true,"earlier":["2026-12-31T11:00:00Z"]}`
	stateV1 = `{"v":1,"attempts":[{"workload":{"namespace":"shop","kind":"Deployment","name":"web"},"uid":"u","attempt":` + attemptV1 + `,` +
		`"failure":{"cause":"crash","detail":"d","nextStep":"n","cleared":true}}],"verified":[{"mesh":"linkerd","version":"v"}],` +
		`"forces":[{"source":"s","id":"i","at":"2027-01-01T09:00:00Z","seen":"2027-01-01T09:30:00Z","scope":{"namespaces":["s*"],"within":["shop"],` +
		`"exclude":["x"],"namespaceSelector":"a=b","selector":"app=web","mesh":"linkerd"}}],` +
		`"trust":{"linkerd":{"bundle":"aa","changed":"2027-01-01T08:00:00Z","edited":"2027-01-01T07:00:00Z","seen":"2027-01-01T08:01:00Z","firstSeen":{"ff":"2027-01-01T08:01:00Z"},` +
		`"issuerRoot":"bb","issuerSeen":"2027-01-01T08:02:00Z","formerRoots":["cc"],"trusted":true,"down":true}}}`
)

func annotated(text string) *fleet.Workload {
	return &fleet.Workload{Annotations: map[string]string{fleet.AttemptAnnotation: text}}
}

func TestFormat1OpensWhole(t *testing.T) {
	attempt, damaged := ledger.LastAttempt(annotated(attemptV1))
	if text, err := json.Marshal(attempt); damaged || err != nil || string(text) != attemptV1 {
		t.Errorf("the attempt comes back as %s, %v", text, err)
	}
	if day := attempt.Within(time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)); len(day) != 1 || attempt.Stamp() != "2027-01-01T10:00:00.5Z" {
		t.Errorf("stamp %s, attempts within a day %v", attempt.Stamp(), day)
	}
	stored := map[string]string{"state.json": stateV1, "paused": "2027-01-01T11:00:00Z"}
	state, err := ledger.Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := state.Encode(); err != nil || !maps.Equal(again, stored) {
		t.Errorf("the state comes back as %v, %v", again, err)
	}
}

func TestDamageStartsAfreshAndKeepsTheStopSwitch(t *testing.T) {
	for _, text := range []string{"", "{", "null", "[]", `{"v":"one"}`, stateV1[:200]} {
		if state, err := ledger.Decode(map[string]string{"state.json": text, "paused": "then"}); err != nil || !state.Damaged || len(state.Entries) > 0 || state.Paused != "then" {
			t.Errorf("state %q: %+v, %v", text, state, err)
		}
		if _, damaged := ledger.LastAttempt(annotated(text)); !damaged {
			t.Errorf("attempt %q reads as whole", text)
		}
	}
	if state, err := ledger.Decode(nil); err != nil || state.Damaged {
		t.Errorf("no state yet: %+v, %v", state, err)
	}
}

func TestALaterFormatIsRefusedAndNotOverwritten(t *testing.T) {
	if _, err := ledger.Decode(map[string]string{"state.json": `{"v":2,"attempts":"changed"}`}); !errors.Is(err, ledger.ErrNewer) {
		t.Errorf("error %v", err)
	}
}
