package proxy

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Refuse answers with a status, and keeps the request from the server. A 429 asks for a second's peace.
func Refuse(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		status := metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: int32(code), Message: "injected fault",
		}
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
			status.Reason = metav1.StatusReasonTooManyRequests
			status.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status)
	}
}

// As sends the request with another bearer token, so that the server's own authorizer answers it.
func As(token string) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Set("Authorization", "Bearer "+token)
		server.ServeHTTP(w, r)
	}
}

// Slow delays the request.
func Slow(d time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-time.After(d):
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
			hangUp()
		}
	}
}

// Until holds the request until the channel is closed.
func Until(open <-chan struct{}) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-open:
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
			hangUp()
		}
	}
}

// HangUp resets the stream, and keeps the request from the server.
func HangUp(http.ResponseWriter, *http.Request, http.Handler) { hangUp() }

// Applied lets the server act on the request, throws its reply away, and lets another fault answer. It is not for watches.
func Applied(answer Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		answer(w, r, server)
	}
}

// Truncate ends the reply half way, and as if it were whole. It is not for watches.
func Truncate(w http.ResponseWriter, r *http.Request, server http.Handler) {
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	w.Header().Del("Content-Length")
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
}

// Hollow answers 200 with an empty object, as a gateway's fallback may.
func Hollow(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte("{}"))
}

// Pages makes the server cut a list into pages of that size.
func Pages(size int) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(w, with(r, "limit", strconv.Itoa(size)))
	}
}

// Expire moves a watch or a continue token back to etcd's first revision. The test bed has compacted it, so
// the server itself says 410 Gone.
func Expire(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if !LaterPages(r) {
		server.ServeHTTP(w, with(r, "resourceVersion", "1"))
		return
	}
	var token struct {
		Version  string `json:"v"`
		Revision int64  `json:"rv"`
		Start    string `json:"start"`
	}
	text, err := base64.RawURLEncoding.DecodeString(r.URL.Query().Get("continue"))
	if err != nil || json.Unmarshal(text, &token) != nil {
		http.Error(w, "the proxy cannot read this continue token", http.StatusBadRequest)
		return
	}
	token.Revision = 1
	text, _ = json.Marshal(token)
	server.ServeHTTP(w, with(r, "continue", base64.RawURLEncoding.EncodeToString(text)))
}

func with(r *http.Request, parameter, value string) *http.Request {
	r = r.Clone(r.Context())
	query := r.URL.Query()
	query.Set(parameter, value)
	r.URL.RawQuery = query.Encode()
	return r
}
