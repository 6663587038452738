package handlers

import (
	"net/http"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

// FuzzEvent takes a message from its bytes to a request. It must end as a short, final refusal,
// or as a request that the settings permit.
func FuzzEvent(f *testing.F) {
	const structured = "application/cloudevents+json"
	envelope := `{"specversion":"1.0","type":"timer","source":"ci","id":"1"`
	f.Add("application/json", "ce-subject", "x", []byte(`{"namespaces":"shop, team-*","dry_run":"true","version":"v1"}`))
	f.Add("", "ce-", "", []byte{})
	f.Add("text/plain", "ce-time", `"2026-01-31T22%3A00%3A00Z"`, []byte("\xff\xfe{\x00}\x00"))
	f.Add("", "ce-source", "%zz", []byte(`{"force":true}`))
	f.Add(structured, "x", "", []byte(envelope+`,"data":{"namespaces":["bank"],"mesh":"istio"}}`))
	f.Add(structured, "x", "", []byte(envelope+`,"data_base64":1}`))
	f.Add(structured, "x", "", []byte(envelope+`,"":0,"data_base64":"e30="}`))
	s := settings.Settings{Scope: scope.Scope{Namespaces: []string{"shop", "team-*"}}}
	f.Fuzz(func(t *testing.T, contentType, name, value string, body []byte) {
		header := http.Header{"Ce-Specversion": {"1.0"}, "Ce-Type": {"timer"}, "Ce-Source": {"ci"}, "Ce-Id": {"1"}}
		header.Set("Content-Type", contentType)
		header.Set(name, value)
		e, err := cloudevent.Decode(header, body)
		if err != nil {
			checkRefusal(t, err)
			return
		}
		request, err := Request(e, s)
		if err != nil {
			checkRefusal(t, err)
			return
		}
		if request.Force || request.Trigger.ID == "" || len(request.Trigger.ID) > 256 {
			t.Errorf("accepted %+v", request)
		}
		for _, name := range request.Namespaces {
			if scope.CheckPattern(name) != nil || !scope.IsGlob(name) && !s.Scope.Permits(name) {
				t.Errorf("accepted the namespace %q", name)
			}
		}
	})
}

func checkRefusal(t *testing.T, err error) {
	t.Helper()
	if contract.Temporary(err) || len(err.Error()) > 4096 {
		t.Errorf("refused with status %d and %d bytes: %.200s", contract.StatusOf(err), len(err.Error()), err)
	}
}
