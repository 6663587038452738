package notify

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/decision/settings"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Error(err)
	}
}

func TestTheTokenIsRereadForEachAttempt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	write(t, file, "old\n")
	seen := make(chan string, 5)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization")
		if len(seen) == 1 {
			write(t, file, "new\n")
			w.WriteHeader(http.StatusConflict)
		}
	}))
	defer server.Close()
	if err := NewSink(settings.Events{Sink: server.URL, SinkTokenFile: file}).Deliver(t.Context(), event.New()); err != nil || len(seen) != 2 {
		t.Fatalf("got %v after %d attempts", err, len(seen))
	}
	if first, second := <-seen, <-seen; first != "Bearer old" || second != "Bearer new" {
		t.Errorf("got %q, then %q", first, second)
	}
}

func TestAPrivateAuthorityIsTrustedOnlyWhenGiven(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	root := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	token := filepath.Join(t.TempDir(), "token")
	mounted := t.TempDir()
	write(t, token, "token")
	write(t, filepath.Join(mounted, "bundle.pem"), root)
	deliver := func(roots, dir string) error {
		s := Sink{settings: settings.Events{Sink: server.URL, SinkRoots: roots, SinkTokenFile: token}, bundleDir: dir}
		return s.Deliver(t.Context(), event.New())
	}
	if err := deliver("", t.TempDir()); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("without the root: %v", err)
	}
	if err := deliver(root, t.TempDir()); err != nil {
		t.Errorf("with K_CA_CERTS: %v", err)
	}
	if err := deliver("", mounted); err != nil {
		t.Errorf("with a mounted bundle: %v", err)
	}
}
