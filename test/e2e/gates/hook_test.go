package gates

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

var optedIn = testbed.Label("remesh.dev/readiness-gates", "enabled")

// hook is remesh webhook, running on loopback with its shipped account, rights and registration.
type hook struct {
	*rig.Process
	r        *rig.Rig
	root     *pki.Cert
	address  string
	certFile string
	keyFile  string
}

// startHook returns once the API server calls the webhook, which may not know the routes yet.
func startHook(r *rig.Rig, flags ...string) *hook {
	r.T.Helper()
	dir := r.T.TempDir()
	h := &hook{r: r, root: pki.NewRoot(), certFile: filepath.Join(dir, "tls.crt"), keyFile: filepath.Join(dir, "tls.key")}
	h.renew()
	r.Apply(shipped(r.T, "components/webhook/rights.yaml"))
	h.Process = rig.Start(r.T, []string{"KUBECONFIG=" + r.KubeconfigFor(home, account)}, "",
		append([]string{"webhook", "--listen", "127.0.0.1:0", "--tls-cert-file", h.certFile, "--tls-key-file", h.keyFile}, flags...)...)
	r.Eventually("the webhook's address", func() bool {
		for line := range strings.Lines(h.Stderr()) {
			var logged struct{ Address string }
			if json.Unmarshal([]byte(line), &logged) == nil && logged.Address != "" {
				h.address = logged.Address
			}
		}
		return h.address != ""
	})
	var registration registrationv1.MutatingWebhookConfiguration
	r.Must(yaml.UnmarshalStrict([]byte(shipped(r.T, "components/webhook/configuration.yaml")), &registration))
	// The test bed has no Service network and no cert-manager.
	client := &registration.Webhooks[0].ClientConfig
	*client = registrationv1.WebhookClientConfig{URL: new("https://" + h.address + *client.Service.Path), CABundle: []byte(h.root.PEM())}
	r.Create(&registration)
	return h
}

// renew replaces the certificate's files.
func (h *hook) renew() *pki.Cert {
	leaf := h.root.NewLeaf("127.0.0.1")
	h.r.Must(os.WriteFile(h.keyFile, []byte(leaf.KeyPEM()), 0o600))
	h.r.Must(os.WriteFile(h.certFile, []byte(leaf.PEM()), 0o600))
	return leaf
}

// probe asks for /readyz on a new connection.
func (h *hook) probe() (ready bool, served *x509.Certificate) {
	h.r.T.Helper()
	response, err := h.client(false).Get("https://" + h.address + "/readyz")
	h.r.Must(err)
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK, response.TLS.PeerCertificates[0]
}

func (h *hook) client(keepAlive bool) *http.Client {
	roots := x509.NewCertPool()
	roots.AddCert(h.root.X509)
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: !keepAlive}}
}

func (h *hook) awaitReady(want bool) {
	h.r.T.Helper()
	h.r.Eventually(fmt.Sprint("the webhook's readiness to be ", want), func() bool {
		ready, _ := h.probe()
		return ready == want
	})
}

// admitted returns a pod with the label app=name as the API server would store it.
func admitted(r *rig.Rig, namespace, name string, options ...testbed.Option) *corev1.Pod {
	r.T.Helper()
	pod, err := r.Client.CoreV1().Pods(namespace).Create(r.T.Context(), testbed.Pod(namespace, name, options...), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	r.Must(err)
	return pod
}

// awaitGates waits until a new pod of that name in shop would get exactly these gates.
func awaitGates(r *rig.Rig, name string, gates ...string) {
	r.T.Helper()
	r.Eventually("a new pod of "+name+" to get the gates ["+strings.Join(gates, " ")+"]", func() bool {
		return slices.Equal(gatesOf(admitted(r, "shop", name)), gates)
	})
}
