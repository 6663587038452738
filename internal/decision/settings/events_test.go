package settings

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEventSettingsAreReadAsKnativeAndPeopleWriteThem(t *testing.T) {
	t.Setenv("K_SINK", "http://127.0.0.1/broker")
	t.Setenv("K_CE_OVERRIDES", `{"extensions":{"Cluster":"prod"}}`)
	t.Setenv("REMESH_ALLOWED_SUBJECTS", "ci/deployer, system:serviceaccount:ops:bot")
	t.Setenv("REMESH_SINK_TOKEN_FILE", "token")
	s, err := Load(nil)
	subjects := []string{"system:serviceaccount:ci:deployer", "system:serviceaccount:ops:bot"}
	if err != nil || s.Sink != "http://127.0.0.1/broker" || s.SinkTokenFile != "token" ||
		!maps.Equal(s.Overrides, map[string]string{"cluster": "prod"}) || !slices.Equal(s.AllowedSubjects, subjects) {
		t.Errorf("got %+v, %v", s.Events, err)
	}
}

func TestFaultsInEventSettingsAreNamedTogetherWithoutSecrets(t *testing.T) {
	t.Setenv("K_CE_OVERRIDES", `{"extensions":{"type":"timer"}}`)
	t.Setenv("K_CA_CERTS", "/etc/ca.pem")
	_, err := Load(Flags{
		"ALLOWED_SUBJECTS": "system:anonymous", "TOKEN": "s3cret", "TOKEN_FILE": "f", "AUTH": "none",
		"SINK": "ftp://u:s3cret@host", "LISTEN": "8080", "NATS_SUBJECT": "a.>", "NATS_URL": "nats://s3cret@host",
	})
	if err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Fatalf("got %v", err)
	}
	for _, text := range []string{
		"K_CE_OVERRIDES", "K_CA_CERTS", "--allowed-subjects", "both set", "REMESH_AUTH=none", "--sink", "--listen", "--nats-subject", "REMESH_NATS_STREAM",
	} {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q is not named in:\n%v", text, err)
		}
	}
}
