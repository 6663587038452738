package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// scripted answers each request with the next handler, and repeats the last.
func scripted(t *testing.T, script ...http.HandlerFunc) (Target, *atomic.Int32) {
	calls := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		script[min(int(calls.Add(1)), len(script))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return Target{
		URL: server.URL + "/secret-path", Token: func() (string, error) { return "secret-token", nil },
		Attempts: 4, Backoff: time.Millisecond, AlsoRetry: []int{http.StatusNotFound},
	}, calls
}

func answer(status int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, "you sent ", r.Header.Get("Authorization"))
	}
}

func TestPausesDoubleAndHonourRetryAfter(t *testing.T) {
	target, _ := scripted(t, answer(500, ""), answer(404, "soon"), answer(429, "1"), answer(202, ""))
	var pauses []time.Duration
	target.OnRetry = func(_ error, pause time.Duration) { pauses = append(pauses, pause) }
	reply, err := target.Send(t.Context(), event.New())
	if want := []time.Duration{time.Millisecond, 2 * time.Millisecond, time.Second}; err != nil || reply.Status != 202 || !slices.Equal(pauses, want) {
		t.Errorf("got %d, %v after pauses of %v", reply.Status, err, pauses)
	}
}

func TestRetryAfterDoesNotShortenAPause(t *testing.T) {
	target, _ := scripted(t, answer(503, "0"), answer(202, ""))
	var got time.Duration
	target.OnRetry = func(_ error, pause time.Duration) { got = pause }
	if _, err := target.Send(t.Context(), event.New()); err != nil || got != target.Backoff {
		t.Errorf("got %v after a pause of %v", err, got)
	}
}

func TestRetryAfterMayBeADate(t *testing.T) {
	date := time.Now().Add(time.Hour).Truncate(time.Second)
	target, _ := scripted(t, answer(503, date.UTC().Format(http.TimeFormat)))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var got time.Duration
	target.OnRetry = func(_ error, pause time.Duration) {
		got = pause
		cancel()
	}
	// The library reads the clock itself, at some moment between these two readings.
	longest := time.Until(date)
	_, err := target.Send(ctx, event.New())
	shortest := time.Until(date)
	if !errors.As(err, new(*contract.Refusal)) || got < shortest || got > longest {
		t.Errorf("got %v after a pause of %v", err, got)
	}
}

func TestEachAttemptCarriesTheWholeEvent(t *testing.T) {
	bodies := make(chan string, 4)
	target, _ := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		w.WriteHeader(http.StatusBadGateway)
	})
	e := event.New()
	e.DataEncoded = []byte(`{"dryRun":true}`)
	if _, err := target.Send(t.Context(), e); err == nil || len(bodies) != 4 {
		t.Fatalf("got %v after %d attempts", err, len(bodies))
	}
	for range 4 {
		if body := <-bodies; body != `{"dryRun":true}` {
			t.Errorf("got %q", body)
		}
	}
}

func TestNothingIsSentWithoutTheToken(t *testing.T) {
	for readable := range int32(2) {
		target, calls := scripted(t, answer(503, ""))
		target.Token = func() (string, error) {
			if calls.Load() >= readable {
				return "", fs.ErrNotExist
			}
			return "secret-token", nil
		}
		if _, err := target.Send(t.Context(), event.New()); !errors.Is(err, fs.ErrNotExist) || calls.Load() != readable {
			t.Errorf("got %v after %d calls, with a token for %d", err, calls.Load(), readable)
		}
	}
}

func TestSendingEndsWithoutTellingSecrets(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		calls   int32
		text    string
	}{
		"a refusal is final":                     {answer(400, ""), 1, "400 Bad Request (you sent Bearer [token])"},
		"a redirect is no acknowledgement":       {answer(302, ""), 1, "302"},
		"attempts run out":                       {answer(503, ""), 4, "503"},
		"a pause past the deadline is not begun": {answer(503, "3600"), 1, "503"},
		"a broken connection is retried":         {hangUp, 4, "no answer from 127.0.0.1"},
	} {
		target, calls := scripted(t, c.handler)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, err := target.Send(ctx, event.New())
		cancel()
		if err == nil || !strings.Contains(err.Error(), c.text) || strings.Contains(err.Error(), "secret") || calls.Load() != c.calls {
			t.Errorf("%s: got %v after %d calls", name, err, calls.Load())
		}
	}
}

func TestASilentReceiverTimesOut(t *testing.T) {
	target, _ := scripted(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	target.Attempts = 1
	target.AttemptTimeout = 20 * time.Millisecond
	if _, err := target.Send(t.Context(), event.New()); err == nil || !strings.Contains(err.Error(), "Timeout") {
		t.Errorf("got %v", err)
	}
}
