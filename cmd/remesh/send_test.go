package main

import (
	"testing"

	"github.com/spf13/pflag"

	"github.com/remesh-dev/remesh/internal/settings"
)

func TestSendRefusesDataThatTheReceiverWouldIgnore(t *testing.T) {
	for eventType, isRead := range map[string]bool{
		"timer": true, "dev.remesh.mesh-upgraded": true, "dev.knative.sources.ping": true,
		"acme.deployed": false, "dev.knative.apiserver.ref.update": false,
	} {
		if _, err := (sendData{DryRun: true}).encode(eventType, &pflag.FlagSet{}, settings.Settings{}); (err == nil) != isRead {
			t.Errorf("%s as a dry run: %v", eventType, err)
		}
		if _, err := (sendData{}).encode(eventType, &pflag.FlagSet{}, settings.Settings{}); err != nil {
			t.Errorf("%s without data: %v", eventType, err)
		}
	}
}
