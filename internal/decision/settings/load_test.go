package settings_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

func TestTheDefaultsAreThoseOfTheContract(t *testing.T) {
	s, err := settings.Load(nil)
	if err != nil || s.Concurrency != 10 || s.MaxFailures != 3 || s.RolloutTimeout != 10*time.Minute || s.ReadyTimeout != 5*time.Minute ||
		s.PassTimeout != 0 || s.StateNamespace != "remesh-system" || s.Scope.Narrowed() || s.Scope.Permits("kube-system") ||
		!slices.Equal(s.Urgent, []settings.Urgency{"cert-expired", "proxy-unhealthy"}) || len(s.ReadinessGates) != 1 {
		t.Errorf("settings %+v, error %v", s, err)
	}
}

func TestEveryVariableIsReadUnderItsOwnNameAlone(t *testing.T) {
	for _, d := range settings.Definitions() {
		t.Run(d.Name, func(t *testing.T) {
			t.Setenv(d.Name, "*=(")
			if _, err := settings.Load(nil); err != nil {
				t.Errorf("the variable without its prefix was read: %v", err)
			}
			t.Setenv("REMESH_"+d.Name, "*=(")
			if s, err := settings.Load(nil); err == nil && !strings.Contains(fmt.Sprint(s.Events), "*=(") {
				t.Error("the variable was not read")
			}
		})
	}
}

func TestValuesAreTakenAsPeopleWriteThem(t *testing.T) {
	t.Setenv("REMESH_NAMESPACES", "\ufeff\"shop, team-*\r\n  billing,shop,\"\r")
	t.Setenv("REMESH_ALLOW", "Downtime ON_DELETE")
	t.Setenv("REMESH_DEEP", " Yes")
	t.Setenv("REMESH_ROLLOUT_TIMEOUT", "1H 30M")
	t.Setenv("REMESH_MAX_FAILURES", "")
	t.Setenv("REMESH_EXCLUDE_NAMESPACES", "")
	t.Setenv("REMESH_CONCURRENCY", "not read, as the flag wins")
	s, err := settings.Load(settings.Flags{"CONCURRENCY": "4"})
	if err != nil || !slices.Equal(s.Scope.Namespaces, []string{"shop", "team-*", "billing"}) || len(s.Scope.Exclude) > 0 || !s.Deep ||
		!slices.Equal(s.Allow, []contract.Cause{contract.Downtime, contract.OnDelete}) || s.RolloutTimeout != 90*time.Minute || s.MaxFailures != 3 || s.Concurrency != 4 {
		t.Errorf("settings %+v, error %v", s, err)
	}
}

func TestAllFaultsAreReportedAtOnce(t *testing.T) {
	t.Setenv("REMESH_NAMESPACES", " , ")
	t.Setenv("REMESH_ALLOW", "downtim")
	t.Setenv("REMESH_READY_TIMEOUT", "300")
	t.Setenv("REMESH_TRUST_BUNDLE", "roots")
	_, err := settings.Load(settings.Flags{"CONCURRENCY": "0", "SELECTOR": "a=(", "EXCLUDE_NAMESPACES": "Shop"})
	for _, want := range []string{
		"REMESH_NAMESPACES: it is set but empty", "did you mean downtime?", "with a unit", "namespace/name", "--concurrency", "--selector", `"Shop"`,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from: %v", want, err)
		}
	}
}

func TestAnUnknownVariableIsAWarningUnlessKubernetesSetIt(t *testing.T) {
	for _, name := range []string{"NAMESPACE", "PORT", "PORT_8080_TCP_ADDR", "SERVICE_HOST", "SERVICE_PORT_HTTP", "WEBHOOK_SERVICE_HOST", "WEBHOOK_PORT_443_TCP"} {
		t.Setenv("REMESH_"+name, "x")
	}
	s, err := settings.Load(nil)
	if err != nil || len(s.Warnings) != 1 || !strings.HasSuffix(s.Warnings[0], "REMESH_NAMESPACES") {
		t.Errorf("warnings %q, error %v", s.Warnings, err)
	}
}
