package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/remesh-dev/remesh/internal/decision/routes"
)

func informed() *Webhook {
	h := New(zerolog.Nop())
	h.Update(routes.NewIndex(shop(1), gates), nil)
	return h
}

func call(h *Webhook, method, path string, body []byte) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.handler().ServeHTTP(w, httptest.NewRequest(method, path, bytes.NewReader(body)))
	return w
}

// answer checks what the API server demands of every answer, and that the pod is admitted.
func answer(t *testing.T, h *Webhook, r *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	t.Helper()
	w := call(h, http.MethodPost, "/mutate", reviewOf(t, r))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(w.Body.Bytes(), &review); err != nil || review.Response == nil {
		t.Fatalf("got %d %s", w.Code, w.Body)
	}
	got := review.Response
	if review.APIVersion != "admission.k8s.io/v1" || review.Kind != "AdmissionReview" || got.UID != r.UID || !got.Allowed || (got.Patch == nil) != (got.PatchType == nil) {
		t.Fatalf("got %s", w.Body)
	}
	return got
}

func TestWhatIsPatched(t *testing.T) {
	const (
		a, b  = `{"conditionType":"example.com/a"}`, `{"conditionType":"example.com/b"}`
		whole = `[{"op":"add","path":"/spec/readinessGates","value":[` + a + `,` + b + `]}]`
		more  = `{"op":"add","path":"/spec/readinessGates/-","value":`
	)
	bare := podJSON("app-0", "")
	for _, c := range []struct {
		name, pod string
		edit      func(*admissionv1.AdmissionRequest)
		patch     string
	}{
		{name: "a pod without gates gets them all", pod: bare, patch: whole},
		{name: "so does one with a null list", pod: podJSON("app-0", `"readinessGates":null`), patch: whole},
		{name: "so does a dry run", pod: bare, edit: func(r *admissionv1.AdmissionRequest) { r.DryRun = new(true) }, patch: whole},
		{name: "other gates are kept", pod: podJSON("app-0", `"readinessGates":[{"conditionType":"own"}]`), patch: `[` + more + a + `},` + more + b + `}]`},
		{name: "only what is lacking is added", pod: podJSON("app-0", `"readinessGates":[`+b+`]`), patch: `[` + more + a + `}]`},
		{name: "a second call adds nothing", pod: podJSON("app-0", `"readinessGates":[`+a+`,`+b+`]`)},
		{name: "a pod behind no route", pod: podJSON("worker", "")},
		{name: "a pod without labels", pod: `{"spec":{}}`},
		{name: "a pod of another namespace", pod: bare, edit: func(r *admissionv1.AdmissionRequest) { r.Namespace = "lab" }},
		{name: "an update", pod: bare, edit: func(r *admissionv1.AdmissionRequest) { r.Operation = admissionv1.Update }},
		{name: "an eviction", pod: bare, edit: func(r *admissionv1.AdmissionRequest) { r.SubResource = "eviction" }},
		{name: "another resource", pod: bare, edit: func(r *admissionv1.AdmissionRequest) { r.Resource.Resource = "services" }},
		{name: "a pod that cannot be decoded", pod: podJSON("app-0", `"readinessGates":7`)},
		{name: "a pod without a spec", pod: `{"metadata":{"labels":{"part-of":"shop","app":"app-0"}}}`},
		{name: "no object", pod: "null"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := creation(c.pod)
			if c.edit != nil {
				c.edit(r)
			}
			if got := string(answer(t, informed(), r).Patch); got != c.patch {
				t.Errorf("got  %s\nwant %s", got, c.patch)
			}
		})
	}
}

func TestInDoubtItIsUnreadyAndChangesNothing(t *testing.T) {
	var log bytes.Buffer
	h := New(zerolog.New(&log).Level(zerolog.InfoLevel))
	expect := func(when string, ready int, patched, warned bool) {
		t.Helper()
		got := answer(t, h, creation(podJSON("app-0", "")))
		if (got.Patch != nil) != patched || (got.Warnings != nil) != warned {
			t.Errorf("%s: patch %s, warnings %q", when, got.Patch, got.Warnings)
		}
		if r, live := call(h, http.MethodGet, "/readyz", nil), call(h, http.MethodGet, "/healthz", nil); r.Code != ready || live.Code != http.StatusOK {
			t.Errorf("%s: /readyz %d, /healthz %d", when, r.Code, live.Code)
		}
	}
	expect("before the first reading", http.StatusServiceUnavailable, false, true)
	h.Update(routes.NewIndex(shop(1), gates), nil)
	expect("with an index", http.StatusOK, true, false)
	h.Update(nil, errors.New("no right to list"))
	h.Update(nil, errors.New("no right to list"))
	expect("after a failure", http.StatusServiceUnavailable, false, true)
	h.Update(nil, nil)
	expect("in a cluster without routes", http.StatusOK, false, false)
	if n := strings.Count(log.String(), "no right to list"); n != 1 {
		t.Errorf("the cause is logged %d times:\n%s", n, &log)
	}
}

func TestWhatIsNoReviewIsRefusedWithTheCause(t *testing.T) {
	for body, cause := range map[string]string{
		"":    "EOF",
		"pod": "invalid character",
		"{}":  "it has no request",
		string(reviewOf(t, creation(podJSON(strings.Repeat("x", maxReview), "")))): "too large",
	} {
		if w := call(informed(), http.MethodPost, "/mutate", []byte(body)); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), cause) {
			t.Errorf("%.20q: got %d %s", body, w.Code, w.Body)
		}
	}
	if w := call(informed(), http.MethodGet, "/mutate", nil); w.Code != http.StatusMethodNotAllowed {
		t.Errorf("GET: got %d", w.Code)
	}
}
