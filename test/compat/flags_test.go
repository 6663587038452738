package compat_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// flag is one of the release's flags. sample is a value that it took, and is empty for a switch.
type flag struct {
	name, short, byDefault, sample string
}

func (f flag) argument() string {
	if f.sample == "" {
		return "--" + f.name
	}
	return "--" + f.name + "=" + f.sample
}

func (f flag) variable() string {
	return "REMESH_" + strings.ToUpper(strings.ReplaceAll(f.name, "-", "_"))
}

const latticeGate = "application-networking.k8s.aws/gateway-api-controller=application-networking.k8s.aws/pod-readiness-gate"

// settings lists the flags that every command takes, and that are variables too.
var settings = []flag{
	{name: "namespaces", short: "n", sample: "shop,team-*"},
	{name: "exclude-namespaces", byDefault: "kube-system,kube-public,kube-node-lease", sample: "a b"},
	{name: "namespace-selector", sample: "tier=web,env!=dev"},
	{name: "selector", short: "l", sample: "app in (web, db)"},
	{name: "concurrency", byDefault: "10", sample: "1"},
	{name: "max-failures", byDefault: "3", sample: "1"},
	{name: "rollout-timeout", byDefault: "10m", sample: "1h30m"},
	{name: "ready-timeout", byDefault: "5m", sample: "0"},
	{name: "pass-timeout", sample: "90s"},
	{name: "window", byDefault: "always", sample: "Mon-Fri 22:00-06:00 Europe/Berlin; Sat 08:00-12:00"},
	{name: "urgent", byDefault: "cert-expired,proxy-unhealthy", sample: "proxy-unhealthy,unhealthy,proxy-missing,proxy-outdated," +
		"proxy-unmesh,proxy-config,cert-rotated,issuer-rotated,cert-expired,gate-missing,force"},
	{name: "allow", sample: "downtime,on-delete,operator-owned,will-stall,unmesh,control-plane,trust-unsafe"},
	{name: "method", byDefault: "auto", sample: "evict"},
	{name: "preflight", byDefault: "auto", sample: "required"},
	{name: "deep"},
	{name: "probe", byDefault: "auto", sample: "port-forward"},
	{name: "issuer-secret"},
	{name: "trust-bundle", sample: "certs/roots"},
	{name: "readiness-gates", byDefault: latticeGate, sample: "example.com/gateway=example.com/ready"},
	{name: "state-namespace", byDefault: "remesh-system", sample: "ops"},
	{name: "log-level", byDefault: "info", sample: "warn"},
	{name: "allow-force"},
	{name: "event-types", sample: "a.b=mesh-upgraded,c.*=trust-anchor-rotated,d=timer"},
	{name: "listen", sample: "127.0.0.1:0"},
	{name: "tls-cert-file", sample: "tls.crt"},
	{name: "tls-key-file", sample: "tls.key"},
	{name: "nats-url", sample: "nats://127.0.0.1:1"},
	{name: "nats-stream", sample: "REMESH"},
	{name: "nats-consumer", sample: "remesh"},
	{name: "nats-subject", byDefault: "remesh", sample: "ops.remesh"},
	{name: "token", sample: "secret"},
	{name: "token-file", sample: "token"},
	{name: "allowed-subjects", sample: "ci/deployer,system:serviceaccount:ci:other"},
	{name: "token-audience", byDefault: "remesh", sample: "ops"},
	{name: "auth", sample: "none"},
	{name: "sink", sample: "http://127.0.0.1:1/path"},
	{name: "sink-token-file", byDefault: "/oidc/token", sample: "token"},
	{name: "termination-log", byDefault: "/dev/termination-log", sample: "log"},
}

var (
	clusterFlags = []flag{{name: "kubeconfig", sample: "config"}, {name: "context", sample: "test"}}

	output        = flag{name: "output", short: "o", byDefault: "table", sample: "json"}
	from          = flag{name: "from", short: "f", sample: "-"}
	allNamespaces = flag{name: "all-namespaces", short: "A"}
	strict        = flag{name: "strict"}
	force         = flag{name: "force"}
	dryRun        = flag{name: "dry-run"}
)

// commands gives each command's own flags.
var commands = map[string][]flag{
	"plan":    {output, strict, from, allNamespaces, force},
	"run":     {output, strict, allNamespaces, force, dryRun, {name: "event", sample: "-"}, {name: "yes", short: "y"}},
	"explain": {output, from},
	"pause":   nil,
	"resume":  {{name: "drop-force"}},
	"serve":   nil,
	"send": {
		output, strict, force, dryRun,
		{name: "to", sample: "http://127.0.0.1:1"},
		{name: "id", sample: "1"},
		{name: "source", byDefault: "remesh-cli", sample: "ci"},
		{name: "ca-file", sample: "ca.crt"},
		{name: "retries", byDefault: "3", sample: "0"},
		{name: "timeout", sample: "1m"},
		{name: "mesh", sample: "istio"},
		{name: "version", sample: "1.30.1"},
		{name: "anchor", sample: "ab"},
	},
	"setup-nats": nil,
	"webhook":    nil,
	"version":    {output},
}

var (
	helpLine    = regexp.MustCompile(`(?m)^ +(?:-(\w), )?--([a-z-]+)( \S+)?  +(.*)$`)
	helpDefault = regexp.MustCompile(`\(default "?(.*?)"?\)$`)
)

// flagsIn reads a command's help. A flag that takes a value gets the name of its type as its sample.
func flagsIn(help string) map[string]flag {
	flags := map[string]flag{}
	for _, line := range helpLine.FindAllStringSubmatch(help, -1) {
		f := flag{short: line[1], name: line[2], sample: line[3]}
		match := helpDefault.FindStringSubmatch(line[4])
		if match != nil {
			f.byDefault = match[1]
		}
		flags[f.name] = f
	}
	return flags
}

func expectFlag(t *testing.T, command string, got, want flag) {
	t.Helper()
	switch {
	case got.name == "":
		t.Errorf("%s lacks --%s", command, want.name)
	case want.short != "" && got.short != want.short:
		t.Errorf("%s --%s lost its shorthand -%s", command, want.name, want.short)
	case got.byDefault != want.byDefault:
		t.Errorf("%s --%s has the default %q, want %q", command, want.name, got.byDefault, want.byDefault)
	case (got.sample == "") != (want.sample == ""):
		t.Errorf("%s --%s changed whether it takes a value", command, want.name)
	}
}

func TestEachCommandKeepsItsFlagsAndTheirDefaults(t *testing.T) {
	t.Parallel()
	shared := slices.Concat(settings, clusterFlags)
	documented := map[string]bool{}
	for name, own := range commands {
		// Flags are parsed before help is printed, so one that the command no longer takes fails here.
		args := []string{name, "--help"}
		for _, f := range slices.Concat(own, shared) {
			args = append(args, f.argument())
		}
		help := remesh(t, nil, args...)
		help.expect(t, 0, "remesh "+name)

		shown := flagsIn(help.stdout)
		for _, want := range own {
			expectFlag(t, name, shown[want.name], want)
		}
		// Help shows only the settings that the command reads.
		for _, want := range shared {
			got, ok := shown[want.name]
			if ok {
				documented[want.name] = true
				expectFlag(t, name, got, want)
			}
		}
	}
	for _, f := range shared {
		if !documented[f.name] {
			t.Errorf("no command's help shows --%s", f.name)
		}
	}
}
