package handlers

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/test/schematest"
)

func newEvent(eventType, data string) event.Event {
	e := event.New()
	e.SetType(eventType)
	e.SetSource("ci")
	e.SetID("1")
	e.DataEncoded = []byte(data)
	return e
}

func wantRefusal(t *testing.T, err error, status int, text string) {
	t.Helper()
	if err == nil || contract.StatusOf(err) != status || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a %d that names %q", err, status, text)
	}
}

func TestTypes(t *testing.T) {
	s := settings.Settings{Events: settings.Events{EventTypes: []settings.EventType{
		{Pattern: "dev.*", As: settings.Timer},
		{Pattern: "dev.cdevents.service.upgraded.*", As: settings.MeshUpgraded},
		{Pattern: "com.example.timer", As: settings.TrustAnchorRotated},
	}}}
	for _, c := range []struct {
		eventType, trigger string
		readsData          bool
	}{
		{"mesh-upgraded", settings.MeshUpgraded, true},
		{"timer", settings.Timer, true},
		{"com.example.trust-anchor-rotated", settings.TrustAnchorRotated, true},
		{"dev.remesh.mesh-upgraded", settings.MeshUpgraded, true},
		{"dev.knative.sources.ping", settings.Timer, true},
		{"dev.cdevents.service.upgraded.0.3.0", settings.MeshUpgraded, false},
		{"dev.other", settings.Timer, false},
		{"com.example.timer", settings.TrustAnchorRotated, false},
	} {
		got, err := Request(newEvent(c.eventType, `{"dryRun":true}`), s)
		if err != nil || got.Trigger.Type != c.trigger || got.DryRun != c.readsData {
			t.Errorf("%s: got %s, dry run %t, %v; want %s, %t", c.eventType, got.Trigger.Type, got.DryRun, err, c.trigger, c.readsData)
		}
	}
}

func TestAnAPIServerEventRunsAPassWhateverItsData(t *testing.T) {
	got, err := Request(newEvent("dev.knative.apiserver.ref.update", `{"kind":"ConfigMap","force":true}`), settings.Settings{})
	if err != nil || got.Trigger.Type != settings.MeshUpgraded || got.Force {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnUnknownTypeIsToldTheAcceptedOnes(t *testing.T) {
	for _, eventType := range []string{"mesh-upgrade", "egg-timer", "timer.v1", "Timer", "", FinishedType} {
		_, err := Request(newEvent(eventType, ""), settings.Settings{})
		wantRefusal(t, err, http.StatusBadRequest, "mesh-upgraded, trust-anchor-rotated, timer")
	}
}

func TestDataThatPipelinesSendIsTakenAndFitsTheSchema(t *testing.T) {
	root := strings.Repeat("ab", 32)
	for data, want := range map[string]contract.Request{
		`null`:                              {},
		`{}`:                                {},
		`{"dryRun":true}`:                   {DryRun: true},
		`{"dry_run":"true"}`:                {DryRun: true},
		`{"dry-run":"yes"}`:                 {DryRun: true},
		`{"dryRun":"false","force":"true"}`: {Force: true},
		`{"namespaces":"shop, bank"}`:       {Namespaces: []string{"bank", "shop"}},
		`{"namespaces":["team-*","shop","shop"]}`:          {Namespaces: []string{"shop", "team-*"}},
		`{"mesh":"istio","version":"v1.30.1"}`:             {Mesh: "istio", Version: "v1.30.1"},
		`{"mesh":"linkerd","version":"edge-26.8.3"}`:       {Mesh: "linkerd", Version: "edge-26.8.3"},
		`{"anchor":"sha256:` + root + `"}`:                 {Anchor: root},
		`{"anchor":"` + strings.Repeat("AB:", 31) + `AB"}`: {Anchor: root},
	} {
		want.Trigger = contract.Trigger{Type: settings.Timer, Source: "ci", ID: "1"}
		for _, form := range []string{data, "\ufeff" + data + "\r\n"} {
			got, err := Request(newEvent("timer", form), settings.Settings{Events: settings.Events{AllowForce: true}})
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q: got %+v, %v; want %+v", form, got, err, want)
			}
		}
		if err := schematest.Check(t, schematest.EventData, []byte(data)); err != nil {
			t.Errorf("the schema refuses %s: %v", data, err)
		}
	}
}

func TestOtherDataIsRefusedByNameAndByTheSchema(t *testing.T) {
	for data, text := range map[string]string{
		`{"namespace":"shop"}`:            `"namespace": it is unknown (did you mean namespaces?)`,
		`{"dryrun":true}`:                 "did you mean dryRun?",
		`{"namespaces":[]}`:               `"namespaces": it is empty`,
		`{"namespaces":" , "}`:            `"namespaces": it is empty`,
		`{"namespaces":[""]}`:             `"namespaces": it is empty`,
		`{"namespaces":null}`:             `"namespaces": it is empty`,
		`{"namespaces":[1]}`:              "not a list of names",
		`{"namespaces":"$NAMESPACE"}`:     `"$NAMESPACE" is not a namespace name`,
		`{"dryRun":""}`:                   "not a switch",
		`{"dryRun":null}`:                 "not a switch",
		`{"dryRun":true,"dry_run":false}`: "two spellings",
		`{"mesh":"consul"}`:               "linkerd, istio",
		`{"version":1.30}`:                "write it in quotes",
		`{"version":""}`:                  `"version": it is empty`,
		`{"version":"{{.version}}"}`:      "is not a version",
		`{"anchor":"abc"}`:                "is not a SHA-256",
		`["shop"]`:                        "is not a JSON object",
		`"{\"dryRun\":true}"`:             "is not a JSON object",
		`dryRun=true`:                     "is not JSON",
		`{} {"dryRun":true}`:              "is not JSON",
	} {
		_, err := Request(newEvent("timer", data), settings.Settings{})
		wantRefusal(t, err, http.StatusBadRequest, text)
		if schematest.Check(t, schematest.EventData, []byte(data)) == nil {
			t.Errorf("the schema admits %s", data)
		}
	}
}

func TestARepeatedKeyCannotUndoADryRun(t *testing.T) {
	_, err := Request(newEvent("timer", `{"dryRun":true,"dryRun":false}`), settings.Settings{})
	wantRefusal(t, err, http.StatusBadRequest, `"dryRun" twice`)
}

func TestAKeyBesideTheDataIsNotPassedOver(t *testing.T) {
	e := newEvent("timer", "")
	e.SetExtension("dryRun", "true")
	_, err := Request(e, settings.Settings{})
	wantRefusal(t, err, http.StatusBadRequest, "put it in the data")
}

func TestAnEventNeverWidensWhatIsConfigured(t *testing.T) {
	s := settings.Settings{Scope: scope.Scope{Namespaces: []string{"team-*"}, Exclude: []string{"team-secret"}}}
	for data, text := range map[string]string{
		`{"namespaces":["team-a","bank"]}`: "bank not permitted",
		`{"namespaces":["team-secret"]}`:   "team-secret not permitted",
		`{"force":true}`:                   "REMESH_ALLOW_FORCE",
	} {
		_, err := Request(newEvent("timer", data), s)
		wantRefusal(t, err, http.StatusForbidden, text)
	}
	if _, err := Request(newEvent("timer", `{"namespaces":"team-a,*","force":false}`), s); err != nil {
		t.Error(err)
	}
}

func TestLongIDsAreShortenedAndStayDistinct(t *testing.T) {
	ids := map[string]bool{}
	for _, end := range []string{"a", "b"} {
		e := newEvent("timer", "")
		e.SetID(strings.Repeat("é", 50_000) + end)
		got, err := Request(e, settings.Settings{})
		if err != nil || len(got.Trigger.ID) > 256 {
			t.Fatalf("got an id of %d bytes, %v", len(got.Trigger.ID), err)
		}
		ids[got.Trigger.ID] = true
	}
	if len(ids) != 2 {
		t.Error("two ids became one")
	}
}
