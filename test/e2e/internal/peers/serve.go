package peers

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Server is a running remesh serve.
type Server struct {
	*rig.Process
	// Address is where it listens, and URL the same for plain HTTP.
	Address, URL string
}

var listening = regexp.MustCompile(`"address":"(127\.[0-9.:]+)"`)

// Serve starts remesh on a free loopback port, and returns once it listens.
func Serve(t testing.TB, env []string, args ...string) Server {
	t.Helper()
	s := Server{Process: rig.Start(t, slices.Concat(env, []string{"REMESH_LISTEN=127.0.0.1:0"}), "", args...)}
	err := kube.Until(t.Context(), "serve to listen", func(context.Context) error {
		if match := listening.FindStringSubmatch(s.Stderr()); match != nil {
			s.Address = match[1]
			s.URL = "http://" + match[1]
		} else if !s.Exited() {
			return errors.New("it has not said where")
		}
		return nil
	})
	if s.Address == "" {
		t.Fatalf("serve does not listen: %v", err)
	}
	return s
}

// Answer is an HTTP response that has been read.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Post sends a body with headers in pairs. It may be called from any goroutine.
func (s Server) Post(t testing.TB, body string, headers ...string) Answer {
	t.Helper()
	return s.do(t, http.MethodPost, "/", body, headers)
}

// Event posts an event with the id 1 in binary mode. Later headers win.
func (s Server) Event(t testing.TB, eventType, data string, headers ...string) Answer {
	t.Helper()
	return s.Post(t, data, append([]string{"ce-specversion", "1.0", "ce-type", eventType, "ce-source", "test", "ce-id", "1"}, headers...)...)
}

// Get reads a probe or the metrics.
func (s Server) Get(t testing.TB, path string) Answer {
	t.Helper()
	return s.do(t, http.MethodGet, path, "", nil)
}

func (s Server) do(t testing.TB, method, path, body string, headers []string) Answer {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := (&http.Client{Timeout: kube.Patience}).Do(request)
	if err != nil {
		t.Error(err)
		return Answer{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}
