package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/remesh-dev/remesh/internal/decision/settings"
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

func TestRootsAreReadAsPeopleSaveThem(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	clean := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	for text, isGood := range map[string]bool{clean: true, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"): true, string(der): false, "": false} {
		path := filepath.Join(t.TempDir(), "ca.crt")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readRoots(path); (err == nil) != isGood {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}
