package compat_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/test/testbed/pki"
)

var listening = regexp.MustCompile(`"address":"(127\.0\.0\.1:\d+)"`)

// listen starts a command that serves, and returns its address.
func listen(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := remeshCommand(t, env, args...)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var logged []string
	lines := bufio.NewScanner(stderr)
	for lines.Scan() {
		logged = append(logged, lines.Text())
		match := listening.FindStringSubmatch(lines.Text())
		if match != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return match[1]
		}
	}
	t.Fatalf("remesh does not listen:\n%s", strings.Join(logged, "\n"))
	return ""
}

type route struct {
	method, path, token, body string
	status                    int
	shows                     string
}

func (r route) expect(t *testing.T, client *http.Client, base string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), r.method, base+r.path, strings.NewReader(r.body))
	must(t, err)
	request.Header.Set("Content-Type", "application/cloudevents+json")
	request.Header.Set("Authorization", "Bearer "+r.token)
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != r.status || !strings.Contains(string(body), r.shows) {
		t.Errorf("%s %s %s gives %d %s, want %d with %q", r.method, r.path, r.body, response.StatusCode, body, r.status, r.shows)
	}
}

func event(eventType, data string) string {
	return `{"specversion":"1.0","id":"1","source":"test","type":"` + eventType + `","data":` + data + `}`
}

func TestServeKeepsItsRoutes(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-this-test"
	base := "http://" + listen(t, []string{"REMESH_LISTEN=127.0.0.1:0", "REMESH_TOKEN=" + token}, "serve")
	for _, r := range []route{
		{method: "GET", path: "/healthz", status: 200},
		{method: "GET", path: "/readyz", status: 200},
		{method: "GET", path: "/metrics", status: 200, shows: "remesh_"},
		{method: "POST", path: "/", token: token, body: event("timer", `{}`), status: 200, shows: `"type":"timer"`},
		{method: "POST", path: "/", token: token, body: event("mesh-upgraded", `{}`), status: 200, shows: `"type":"mesh-upgraded"`},
		{method: "POST", path: "/", token: token, body: event("trust-anchor-rotated", `{}`), status: 200, shows: `"type":"trust-anchor-rotated"`},
		{method: "POST", path: "/", token: token, body: event("dev.knative.sources.ping", `{}`), status: 200, shows: `"type":"timer"`},
		{method: "POST", path: "/", token: token, body: event("dev.knative.apiserver.resource.update", `{}`), status: 200, shows: `"type":"mesh-upgraded"`},
		{method: "POST", path: "/", token: token, body: event("dev.remesh.pass.finished", `{}`), status: 204},
		{method: "POST", path: "/", token: token, body: event("no-such-type", `{}`), status: 400},
		{method: "POST", path: "/", token: "wrong", body: event("timer", `{}`), status: 401},
		{method: "POST", path: "/", token: token, body: event("timer", `{"force":true}`), status: 403},
		{method: "PUT", path: "/", token: token, status: 405},
	} {
		r.expect(t, &http.Client{Timeout: hangLimit}, base)
	}
	env := []string{"REMESH_TOKEN_FILE=" + writeFile(t, "token", token)}
	remesh(t, env, "send", "timer", "--to", base, "-o", "json").expect(t, 1, `"source": "remesh-cli"`)
}

func TestTheWebhookKeepsItsRoutes(t *testing.T) {
	t.Parallel()
	root := pki.NewRoot()
	leaf := root.NewLeaf("127.0.0.1")
	env := []string{
		"REMESH_LISTEN=127.0.0.1:0",
		"REMESH_TLS_CERT_FILE=" + writeFile(t, "tls.crt", leaf.PEM()),
		"REMESH_TLS_KEY_FILE=" + writeFile(t, "tls.key", leaf.KeyPEM()),
	}
	base := "https://" + listen(t, env, "webhook")
	roots := x509.NewCertPool()
	roots.AddCert(root.X509)
	client := &http.Client{Timeout: hangLimit, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}

	const review = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1"}}`
	route{method: "GET", path: "/healthz", status: 200}.expect(t, client, base)
	route{method: "POST", path: "/mutate", body: review, status: 200, shows: `"allowed":true`}.expect(t, client, base)
	route{method: "POST", path: "/mutate", body: "{}", status: 400}.expect(t, client, base)

	// It is ready once it has read the routes, which may be before or after this request.
	response, err := client.Get(base + "/readyz")
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("GET /readyz gives %s", response.Status)
	}
}

// receiver is an HTTPS server that acknowledges one event. It gives that event's headers, and its own root in PEM.
func receiver(t *testing.T) (url, root string, received <-chan http.Header) {
	t.Helper()
	headers := make(chan http.Header, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case headers <- r.Header:
			w.WriteHeader(http.StatusAccepted)
		default:
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), headers
}

func expectHeaders(t *testing.T, received <-chan http.Header, want map[string]string) {
	t.Helper()
	select {
	case got := <-received:
		for name, value := range want {
			if got.Get(name) != value {
				t.Errorf("header %s is %q, want %q", name, got.Get(name), value)
			}
		}
	default:
		t.Error("no event arrived")
	}
}

func TestRunReadsKnativesVariables(t *testing.T) {
	t.Parallel()
	url, root, received := receiver(t)
	terminationLog := writeFile(t, "termination-log", "")
	env := []string{
		"K_SINK=" + url,
		"K_CA_CERTS=" + root,
		`K_CE_OVERRIDES={"extensions":{"cluster":"prod"}}`,
		"K_EVENT_PATH=" + filepath.Dir(writeFile(t, "event", event("mesh-upgraded", `{}`))),
		"REMESH_SINK_TOKEN_FILE=" + writeFile(t, "token", "secret"),
		"REMESH_TERMINATION_LOG=" + terminationLog,
	}
	remesh(t, env, "run", "-o", "json").expect(t, 1, `"type": "mesh-upgraded"`)
	expectHeaders(t, received, map[string]string{
		"Ce-Type": "dev.remesh.pass.finished", "Ce-Outcome": "failed", "Ce-Triggerid": "1", "Ce-Cluster": "prod", "Authorization": "Bearer secret",
	})
	lastWord := readFile(t, terminationLog)
	if !strings.Contains(lastWord, "failed") {
		t.Errorf("the termination log holds %q", lastWord)
	}
}

func TestSendPassesOnTheTraceContext(t *testing.T) {
	t.Parallel()
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	url, root, received := receiver(t)
	env := []string{"TRACEPARENT=" + parent, "TRACESTATE=vendor=1", "REMESH_TOKEN=secret"}
	remesh(t, env, "send", "mesh-upgraded", "--to", url, "--id", "7", "--ca-file", writeFile(t, "ca.crt", root)).expect(t, 0)
	expectHeaders(t, received, map[string]string{
		"Ce-Type": "mesh-upgraded", "Ce-Id": "7", "Traceparent": parent, "Tracestate": "vendor=1", "Authorization": "Bearer secret",
	})
}
