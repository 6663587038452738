package settings

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// KnativeTokenFile is where a SinkBinding mounts the OIDC token, when the sink has an audience.
const KnativeTokenFile = "/oidc/token"

// maxOverrides keeps a summary event within 64 KiB.
const maxOverrides = 1536

var (
	extensionName  = regexp.MustCompile(`^[a-z0-9]+$`)
	coreAttributes = []string{"specversion", "type", "source", "id", "time", "subject", "dataschema", "datacontenttype", "data"}
)

// readBinding reads what a Knative SinkBinding injects beside K_SINK.
func (e *Events) readBinding() (faults []error) {
	var err error
	e.Overrides, err = overrides(clean(os.Getenv("K_CE_OVERRIDES")))
	if err != nil {
		faults = append(faults, fmt.Errorf("K_CE_OVERRIDES: %w", err))
	}
	e.SinkRoots = clean(os.Getenv("K_CA_CERTS"))
	if e.SinkRoots != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(e.SinkRoots)) {
		faults = append(faults, errors.New("K_CA_CERTS: it holds no certificate; set it to PEM text, not to a path"))
	}
	return faults
}

func overrides(text string) (map[string]string, error) {
	if text == "" {
		return nil, nil
	}
	var parsed struct {
		Extensions map[string]string `json:"extensions"`
	}
	if json.Unmarshal([]byte(text), &parsed) != nil || len(text) > maxOverrides {
		return nil, fmt.Errorf(`it is not understood; write it like {"extensions":{"cluster":"prod"}}, in at most %d bytes`, maxOverrides)
	}
	extensions := map[string]string{}
	for name, value := range parsed.Extensions {
		name = strings.ToLower(name)
		if !extensionName.MatchString(name) || slices.Contains(coreAttributes, name) {
			return nil, fmt.Errorf("%q cannot name an extension; use letters and digits, and no core attribute's name", name)
		}
		extensions[name] = value
	}
	return extensions, nil
}
