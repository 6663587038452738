package deploy

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// The chart cannot read deploy/base, so it has a copy, which this keeps true.
func TestTheChartShipsTheSameRightsPoliciesAndSourcesAsKustomize(t *testing.T) {
	shared := []string{
		"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		"Broker", "Trigger", "PingSource", "ApiServerSource", "SinkBinding", "EventPolicy", "NetworkPolicy",
	}
	bodies := func(m manifest) map[string]map[string]json.RawMessage {
		found := map[string]map[string]json.RawMessage{}
		for _, o := range m.all(shared...) {
			body := field[map[string]json.RawMessage](t, o)
			delete(body, "metadata")
			found[o.Kind+" "+o.Namespace+"/"+o.Name] = body
		}
		return found
	}
	for values, kustomization := range map[string]string{
		"mode=keda":            "resources: [../keda]",
		"mode=knative-service": "resources: [../knative-service]",
		"mode=deployment,portForward=true,settings.TRUST_BUNDLE=a/b,settings.ISSUER_SECRET=true": withOptionalRights,
		"mode=knative,knative.oidc=true,settings.TRUST_BUNDLE=a/b": "resources: [../knative]\n" +
			"components: [../components/trust-bundle, ../components/knative-bundle-repair, ../components/knative-oidc]",
	} {
		got := bodies(parse(t, output(t, helmTemplate(t, values))))
		want := bodies(kustomize(t, overlay(t, kustomization)))
		for _, name := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
			if !reflect.DeepEqual(got[name], want[name]) {
				t.Fatalf("with %s, %s differs:\nchart:     %s\nkustomize: %s", values, name, got[name], want[name])
			}
		}
	}
}

const withoutDryRunRole = `{$patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: remesh-dry-run}}`

func TestTheRightToCreatePodsComesOnlyWithItsPolicy(t *testing.T) {
	creates := func(m manifest) int {
		return slices.IndexFunc(m, func(o object) bool {
			return o.Kind == "ClusterRole" && slices.ContainsFunc(field[[]rbacv1.PolicyRule](t, o, "rules"), func(rule rbacv1.PolicyRule) bool {
				return slices.Contains(rule.Resources, "pods") && slices.Contains(rule.Verbs, "create")
			})
		})
	}
	for _, mode := range kustomizeModes {
		m := kustomize(t, root+"deploy/"+mode)
		if creates(m) < 0 || m.index("ValidatingAdmissionPolicyBinding", "remesh-dry-run-only") < 0 {
			t.Errorf("deploy/%s lacks the right or its policy", mode)
		}
	}
	if creates(kustomize(t, overlay(t, "resources: [../base]\npatches: [{patch: '"+withoutDryRunRole+"'}]"))) >= 0 {
		t.Error("another role than remesh-dry-run grants it")
	}
	if m := parse(t, output(t, helmTemplate(t, "settings.PREFLIGHT=off"))); creates(m) >= 0 {
		t.Error("the chart grants it with PREFLIGHT=off")
	}
}

func TestWithOIDCTheKnativeServiceChecksTheTriggersTokens(t *testing.T) {
	text := output(t, helmTemplate(t, "mode=knative-service,knative.oidc=true,serve.allowedSubjects={remesh-system/trigger}"))
	m := parse(t, text)
	for _, trigger := range m.all("Trigger") {
		if audience := field[string](t, trigger, "spec", "subscriber", "audience"); audience != "remesh" {
			t.Errorf("%s asks for the audience %q", trigger.Name, audience)
		}
	}
	if strings.Contains(text, "REMESH_AUTH") || !strings.Contains(text, "REMESH_ALLOWED_SUBJECTS") || m.index("ClusterRole", "remesh-token-review") < 0 {
		t.Error("the Service takes anyone's events, or cannot check tokens")
	}
}

func TestTheChartRefusesBadValuesByName(t *testing.T) {
	for values, text := range map[string]string{
		"mode=daemon":                                      "mode",
		"settings.NAMESPACE=shop":                          "NAMESPACE",
		"settings.CONCURRENCY=0":                           "CONCURRENCY",
		"mode=knative-service,settings.PASS_TIMEOUT=1h":    "knative.timeoutSeconds",
		"mode=knative-service,serve.allowedSubjects={a/b}": "knative.oidc",
	} {
		if got, err := helmTemplate(t, values).CombinedOutput(); err == nil || !strings.Contains(string(got), text) {
			t.Errorf("%s: got %v, %.300s", values, err, got)
		}
	}
}

func TestTheValuesSchemaKnowsEverySetting(t *testing.T) {
	// These follow from the mode and its own values, or mean nothing in the chart's pods.
	names := []string{
		"STATE_NAMESPACE", "LISTEN", "TLS_CERT_FILE", "TLS_KEY_FILE", "NATS_URL", "NATS_STREAM", "NATS_CONSUMER",
		"TOKEN", "TOKEN_FILE", "ALLOWED_SUBJECTS", "AUTH", "SINK_TOKEN_FILE", "TERMINATION_LOG",
	}
	schema := object{json: json.RawMessage(readFile(t, "deploy/helm/values.schema.json"))}
	names = slices.AppendSeq(names, maps.Keys(field[map[string]json.RawMessage](t, schema, "properties", "settings", "properties")))
	var want []string
	for _, d := range settings.Definitions() {
		want = append(want, d.Name)
	}
	slices.Sort(names)
	if !slices.Equal(names, slices.Sorted(slices.Values(want))) {
		t.Errorf("the schema and this test know\n%v\nand the settings are\n%v", names, slices.Sorted(slices.Values(want)))
	}
}
