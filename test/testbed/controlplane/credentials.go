package controlplane

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// credentials are those of two administrators. "admin" is handed out and audited; "testbed" is the
// controllers and the simulation, whose requests would swamp the audit log.
type credentials struct {
	ca                      string
	adminToken, systemToken string
}

func (c *ControlPlane) writeCredentials() error {
	ca := pki.NewRoot(pki.Subject("kubernetes"))
	serving := ca.NewLeaf(c.options.Host, pki.ExpiresIn(365*24*time.Hour))
	c.credentials = credentials{ca: ca.PEM(), adminToken: rand.Text(), systemToken: rand.Text()}
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,testbed,testbed,system:masters\n",
		c.credentials.adminToken, c.credentials.systemToken)
	write := func(name, content string) error { return os.WriteFile(c.path(name), []byte(content), 0o600) }
	return errors.Join(
		write("serving.crt", serving.PEM()),
		write("serving.key", serving.KeyPEM()),
		write("accounts.key", pki.NewRoot().KeyPEM()),
		write("tokens.csv", tokens),
		c.WriteKubeconfig(c.Kubeconfig(), c.credentials.adminToken),
		c.WriteKubeconfig(c.path("system.kubeconfig"), c.credentials.systemToken),
	)
}

// Kubeconfig is the path of the audited administrator's kubeconfig.
func (c *ControlPlane) Kubeconfig() string { return c.path("admin.kubeconfig") }

// Config is the audited administrator's client configuration.
func (c *ControlPlane) Config() *rest.Config { return c.config(c.credentials.adminToken) }

// SystemConfig is the configuration of an administrator whose requests are not audited.
func (c *ControlPlane) SystemConfig() *rest.Config {
	config := c.config(c.credentials.systemToken)
	config.UserAgent = "testbed"
	config.WarningHandler = rest.NoWarnings{}
	return config
}

// WriteKubeconfig writes a kubeconfig that authenticates with a bearer token.
func (c *ControlPlane) WriteKubeconfig(path, token string) error {
	const name = "testbed"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.url(), CertificateAuthorityData: []byte(c.credentials.ca)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

func (c *ControlPlane) config(token string) *rest.Config {
	return &rest.Config{
		Host:            c.url(),
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(c.credentials.ca)},
		QPS:             -1,
	}
}

func (c *ControlPlane) url() string { return "https://" + net.JoinHostPort(c.options.Host, c.apiPort) }
