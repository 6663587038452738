package access

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/remesh-dev/remesh/internal/decision/settings"
)

const credentialsHint = "set REMESH_TOKEN, REMESH_TOKEN_FILE or REMESH_ALLOWED_SUBJECTS, or REMESH_AUTH=none if something else limits who can connect"

// Address returns where serve may listen. Without credentials that is loopback, and nowhere inside a cluster,
// where a mesh's proxy or Knative's would pass anyone's requests on to loopback.
func Address(s settings.Events) (string, error) {
	port := cmp.Or(os.Getenv("PORT"), "8080")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && s.Listen == "" {
		return "", fmt.Errorf("PORT: %q is not a port; write a number like 8080", port)
	}
	if s.HasCredentials() || s.NoAuth {
		return cmp.Or(s.Listen, ":"+port), nil
	}
	if os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		return "", errors.New("serve will not start inside a cluster without credentials, since any pod could then order restarts; " + credentialsHint)
	}
	address := cmp.Or(s.Listen, "127.0.0.1:"+port)
	if host, _, _ := net.SplitHostPort(address); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("without credentials serve listens on loopback only, and not on %s; %s", address, credentialsHint)
	}
	return address, nil
}
