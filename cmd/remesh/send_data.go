package main

import (
	"encoding/json"
	"fmt"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/spf13/pflag"

	"github.com/remesh-dev/remesh/handlers"
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// sendData is the data of the event that send makes.
type sendData struct {
	Namespaces []string `json:"namespaces,omitempty"`
	Mesh       string   `json:"mesh,omitempty"`
	Version    string   `json:"version,omitempty"`
	Anchor     string   `json:"anchor,omitempty"`
	DryRun     bool     `json:"dryRun,omitempty"`
	Force      bool     `json:"force,omitempty"`
}

func (d *sendData) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&d.Mesh, "mesh", "", "Limit the pass to linkerd or istio.")
	flags.StringVar(&d.Version, "version", "", "Have the pass wait until the mesh serves this version.")
	flags.StringVar(&d.Anchor, "anchor", "", "Have the pass wait until the mesh trusts the root with this SHA-256.")
	flags.BoolVar(&d.DryRun, "dry-run", false, "Ask what would restart, and change nothing.")
	flags.BoolVar(&d.Force, "force", false, "Ask to restart every meshed workload; the receiver must allow it.")
}

// encode checks the data as the receiver will, since a broker accepts an event and tells nobody of its refusal.
func (d sendData) encode(eventType string, flags *pflag.FlagSet, s settings.Settings) ([]byte, error) {
	for _, name := range []string{"mesh", "version", "anchor"} {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return nil, fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	for _, setting := range settings.Definitions() {
		if name := setting.Flag(); flags.Changed(name) && !sendReads[name] {
			return nil, fmt.Errorf("--%s cannot travel in an event; set REMESH_%s where the pass runs", name, setting.Name)
		}
	}
	d.Namespaces = s.Scope.Namespaces
	data, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	if string(data) != "{}" && !readsData(eventType) {
		return nil, fmt.Errorf("remesh ignores the data of type %s, so -n, --dry-run and the like would have no effect; "+
			"send mesh-upgraded, trust-anchor-rotated or timer", eventType)
	}
	_, err = receive(settings.Timer, data)
	return data, err
}

// readsData is false for another system's types, which start a full pass where the receiver maps them.
func readsData(eventType string) bool {
	request, err := receive(eventType, []byte(`{"dryRun":true}`))
	return err == nil && request.DryRun
}

// receive reads an event as a receiver that permits everything would.
func receive(eventType string, data []byte) (contract.Request, error) {
	trial := event.New()
	trial.SetType(eventType)
	trial.SetSource(cliSource)
	trial.SetID("trial")
	trial.DataEncoded = data
	return handlers.Request(trial, settings.Settings{Events: settings.Events{AllowForce: true}})
}

// sendReads lists the settings' flags that mean something to send. To pass over another, such as a selector,
// would start a wider pass than was asked for.
var sendReads = map[string]bool{"namespaces": true, "token": true, "token-file": true, "log-level": true}
