package access

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

func newGuard(t *testing.T, s settings.Events, review Review) *Guard {
	t.Helper()
	guard, err := NewGuard(s, review)
	if err != nil {
		t.Fatal(err)
	}
	return guard
}

func expect(t *testing.T, guard *Guard, authorization string, want int) {
	t.Helper()
	got := http.StatusOK
	err := guard.Check(t.Context(), authorization)
	if err != nil {
		got = contract.StatusOf(err)
	}
	if got != want || err != nil && strings.Contains(err.Error(), "s3cret") {
		t.Errorf("%q: got %d (%v), want %d", authorization, got, err, want)
	}
}

func TestOnlyTheWholeBearerTokenAdmits(t *testing.T) {
	guard := newGuard(t, settings.Events{Token: "s3cret"}, nil)
	for authorization, want := range map[string]int{
		"Bearer s3cret": 200, "bearer  s3cret": 200,
		"": 401, "Bearer ": 401, "s3cret": 401, "Basic s3cret": 401, "Bearer s3cre": 401, "Bearer s3cret2": 401, "Bearer a.b.c": 401,
	} {
		expect(t, guard, authorization, want)
	}
}

func TestTheTokenFileCountsAsItIsNow(t *testing.T) {
	s := settings.Events{TokenFile: filepath.Join(t.TempDir(), "token")}
	if _, err := NewGuard(s, nil); err == nil || !strings.Contains(err.Error(), "REMESH_TOKEN_FILE") {
		t.Errorf("a missing file: %v", err)
	}
	write := func(text string) {
		if err := os.WriteFile(s.TokenFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("\ufeffs3cret-1\r\n")
	guard := newGuard(t, s, nil)
	expect(t, guard, "Bearer s3cret-1", 200)
	write("s3cret-2")
	expect(t, guard, "Bearer s3cret-1", 401)
	expect(t, guard, "Bearer s3cret-2", 200)
	write("\n")
	expect(t, guard, "Bearer s3cret-2", 503)
	expect(t, guard, "Bearer ", 401)
}

func TestABurstCostsOneReviewAndAFailureIsNotRemembered(t *testing.T) {
	var calls atomic.Int32
	guard := newGuard(t, settings.Events{AllowedSubjects: []string{"ci"}}, func(context.Context, string, string) (string, error) {
		if calls.Add(1) == 1 {
			return "", errors.New("connection refused")
		}
		return "ci", nil
	})
	expect(t, guard, "Bearer not-an-account", 401)
	expect(t, guard, "Bearer a.s3cret.c", 503)
	var senders sync.WaitGroup
	for range 100 {
		senders.Go(func() { expect(t, guard, "Bearer a.s3cret.c", 200) })
	}
	senders.Wait()
	if calls.Load() != 2 {
		t.Errorf("%d reviews", calls.Load())
	}
}

func TestWhereServeListens(t *testing.T) {
	for name, c := range map[string]struct {
		settings                settings.Events
		port, cluster, want, no string
	}{
		"on loopback without credentials":    {want: "127.0.0.1:8080"},
		"on any loopback address":            {settings: settings.Events{Listen: "127.0.0.2:1"}, want: "127.0.0.2:1"},
		"everywhere with a token":            {settings: settings.Events{Token: "x"}, port: "9090", want: ":9090"},
		"everywhere with AUTH=none":          {settings: settings.Events{NoAuth: true}, cluster: "127.0.0.1", want: ":8080"},
		"not everywhere without credentials": {settings: settings.Events{Listen: ":8080"}, no: "loopback only"},
		"not in a cluster without them":      {settings: settings.Events{Listen: "127.0.0.1:1"}, cluster: "127.0.0.1", no: "REMESH_AUTH=none"},
		"not on a port that is none":         {port: "http", no: "PORT"},
	} {
		t.Setenv("PORT", c.port)
		t.Setenv("KUBERNETES_SERVICE_HOST", c.cluster)
		if got, err := Address(c.settings); got != c.want || err != nil && !strings.Contains(err.Error(), c.no) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
