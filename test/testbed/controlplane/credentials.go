package controlplane

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// Access is all that a process needs to use a control plane, which another process may run.
type Access struct {
	// Dir holds the data, credentials and logs until the control plane stops.
	Dir     string
	URL, CA string
	// AdminToken is handed out and audited. SystemToken is for the controllers and the simulation, whose
	// requests would swamp the audit log.
	AdminToken, SystemToken string
}

func (c *ControlPlane) writeCredentials() error {
	ca := pki.NewRoot(pki.Subject("kubernetes"))
	serving := ca.NewLeaf(c.options.Host, pki.ExpiresIn(365*24*time.Hour))
	c.URL = "https://" + net.JoinHostPort(c.options.Host, c.apiPort)
	c.CA = ca.PEM()
	c.AdminToken = rand.Text()
	c.SystemToken = rand.Text()
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,testbed,testbed,system:masters\n", c.AdminToken, c.SystemToken)
	write := func(name, content string) error { return os.WriteFile(c.path(name), []byte(content), 0o600) }
	return errors.Join(
		write("serving.crt", serving.PEM()),
		write("serving.key", serving.KeyPEM()),
		write("accounts.key", pki.NewRoot().KeyPEM()),
		write("tokens.csv", tokens),
		c.WriteKubeconfig(c.Kubeconfig(), c.AdminToken),
		c.WriteKubeconfig(c.path("system.kubeconfig"), c.SystemToken),
	)
}

// Kubeconfig is the path of the audited administrator's kubeconfig.
func (a Access) Kubeconfig() string { return a.path("admin.kubeconfig") }

// Config is the audited administrator's client configuration.
func (a Access) Config() *rest.Config { return a.config(a.AdminToken) }

// SystemConfig is the configuration of an administrator whose requests are not audited.
func (a Access) SystemConfig() *rest.Config {
	config := a.config(a.SystemToken)
	config.UserAgent = "testbed"
	config.WarningHandler = rest.NoWarnings{}
	return config
}

// WriteKubeconfig writes a kubeconfig that authenticates with a bearer token.
func (a Access) WriteKubeconfig(path, token string) error {
	const name = "testbed"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: a.URL, CertificateAuthorityData: []byte(a.CA)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

func (a Access) config(token string) *rest.Config {
	return &rest.Config{
		Host:            a.URL,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(a.CA)},
		QPS:             -1,
	}
}

// SystemClient acts as an administrator whose requests are not audited.
func (a Access) SystemClient() (*kubernetes.Clientset, error) {
	config := a.SystemConfig()
	config.ContentType = "application/vnd.kubernetes.protobuf"
	return kubernetes.NewForConfig(config)
}

func (a Access) path(name string) string { return filepath.Join(a.Dir, name) }
