package compat_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

// cluster is a dump in which shop/web is stale.
const cluster = "testdata/cluster.yaml"

func TestEachSettingIsAVariableThatTakesWhatItTook(t *testing.T) {
	t.Parallel()
	// pause checks every setting before the cluster refuses it. These three exclude each other.
	credentials := []string{"token", "token-file", "auth"}
	for _, chosen := range credentials {
		var env []string
		for _, f := range settings {
			excluded := slices.Contains(credentials, f.name) && f.name != chosen || f.name == "allowed-subjects" && chosen == "auth"
			if !excluded {
				env = append(env, f.variable()+"="+cmp.Or(f.sample, "true"))
			}
		}
		got := remesh(t, append(env, "REMESH_NO_SUCH_THING=1"), "pause")
		got.expect(t, 1, "forbidden")
		// The one warning proves that an unknown variable would be noticed.
		if strings.Count(got.stderr, `"level":"warn"`) != 1 {
			t.Errorf("want a warning about REMESH_NO_SUCH_THING alone:\n%s", got.stderr)
		}
	}
}

func TestEachVariableThatIsCheckedIsRefusedByName(t *testing.T) {
	t.Parallel()
	variables := strings.Fields(`
		REMESH_NAMESPACES REMESH_EXCLUDE_NAMESPACES REMESH_NAMESPACE_SELECTOR REMESH_SELECTOR REMESH_CONCURRENCY
		REMESH_MAX_FAILURES REMESH_ROLLOUT_TIMEOUT REMESH_READY_TIMEOUT REMESH_PASS_TIMEOUT REMESH_WINDOW REMESH_URGENT
		REMESH_ALLOW REMESH_METHOD REMESH_PREFLIGHT REMESH_DEEP REMESH_PROBE REMESH_ISSUER_SECRET REMESH_TRUST_BUNDLE
		REMESH_READINESS_GATES REMESH_STATE_NAMESPACE REMESH_LOG_LEVEL REMESH_ALLOW_FORCE REMESH_EVENT_TYPES REMESH_LISTEN
		REMESH_NATS_SUBJECT REMESH_ALLOWED_SUBJECTS REMESH_AUTH REMESH_SINK K_CE_OVERRIDES K_CA_CERTS`)
	var env, faults []string
	for _, name := range variables {
		env = append(env, name+"=%")
		faults = append(faults, name+":")
	}
	remesh(t, env, "pause").expect(t, 2, faults...)
}

func TestValuesKeepTheirSpellings(t *testing.T) {
	t.Parallel()
	// Each row is one run, since a run checks all of its settings at once.
	for _, env := range [][]string{
		{"REMESH_DEEP=yes", "REMESH_ISSUER_SECRET=ON", "REMESH_ALLOW_FORCE=1", "REMESH_PROBE=direct", "REMESH_LOG_LEVEL=debug", "REMESH_PASS_TIMEOUT=none"},
		{"REMESH_DEEP=no", "REMESH_ISSUER_SECRET=off", "REMESH_ALLOW_FORCE=0", "REMESH_PROBE=off", "REMESH_LOG_LEVEL=error", "REMESH_PREFLIGHT=off"},
		{"REMESH_DEEP=False", "REMESH_PROBE=Port_Forward", "REMESH_ALLOW=ON_DELETE downtime", "REMESH_URGENT=", "REMESH_READY_TIMEOUT=1H 30M"},
		{"REMESH_METHOD=\ufeff\"evict\"\r\n", "REMESH_CONCURRENCY='2'", "REMESH_MAX_FAILURES=", "REMESH_EVENT_TYPES=a.b = timer", "REMESH_WINDOW=22:00-06:00"},
	} {
		remesh(t, env, "pause").expect(t, 1, "forbidden")
	}
}

func TestCommandsKeepTheirSpellingsAndExitStatuses(t *testing.T) {
	t.Parallel()
	const plan = "plan -f " + cluster
	for _, c := range []struct {
		env, args string
		status    int
		shows     string
	}{
		{args: plan, status: 0, shows: "web"},
		{args: plan + " --strict -o json", status: 3, shows: `"outcome": "incomplete"`},
		{args: plan + " --strict -o yaml -l app=none", status: 0, shows: "outcome: converged"},
		{args: plan + " -o yml --namespace shop --max_failures 1 --deep=false", status: 0, shows: "name: web"},
		{args: plan + " -o wide -n shop -n istio-system", status: 0, shows: "web"},
		{args: plan + " -o markdown", status: 0, shows: "|"},
		{args: plan + " -o md -A", env: "REMESH_NAMESPACES=istio-system", status: 0, shows: "web"},
		{args: plan + " -o table --concurrency 1", env: "REMESH_CONCURRENCY=%", status: 0, shows: "web"},
		{args: "explain deploy/web -o json -f " + cluster, status: 0, shows: "proxy-outdated"},
		{args: "explain pod/db-0 -n shop -o yaml -f " + cluster, status: 0, shows: "StatefulSet"},
		{args: "explain web -o wide -f " + cluster, status: 0, shows: "proxy-outdated"},
		{args: "explain deploy/absent -f " + cluster, status: 2, shows: "absent"},
		{args: "run -y -o json", status: 1, shows: `"outcome": "failed"`},
		{args: "run --event absent.json", status: 2, shows: "absent.json"},
		{args: "run", env: "K_EVENT_PATH=no-such-folder", status: 2, shows: "no-such-folder/event"},
		{args: "plan -f absent.yaml", status: 2, shows: "absent.yaml"},
		{args: "plan --no-such-flag", status: 2, shows: "no-such-flag"},
		{args: "plan --context absent", status: 1, shows: "absent"},
		{args: "plan --kubeconfig absent", status: 1, shows: "absent"},
		{args: "resume --drop-force", status: 1, shows: "forbidden"},
		{args: "serve", env: "PORT=%", status: 2, shows: "PORT"},
		{args: "setup-nats", status: 2, shows: "--nats-url"},
		{args: "no-such-command", status: 2, shows: "no-such-command"},
		{args: "version -o json", status: 0, shows: `"version"`},
		{args: "--version", status: 0, shows: "remesh"},
		{args: "-v", status: 0, shows: "remesh"},
		{args: "help plan", status: 0, shows: "--from"},
		{args: "completion -h", status: 0, shows: "powershell"},
		{args: "completion bash", status: 0, shows: "complete"},
	} {
		t.Run(strings.TrimSpace(c.env+" "+c.args), func(t *testing.T) {
			remesh(t, strings.Fields(c.env), strings.Fields(c.args)...).expect(t, c.status, c.shows)
		})
	}
}
