package settings

import (
	"strings"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/window"
)

// environment is what envconfig fills. Every field is text, because envconfig stops at its first fault and
// we report all; nil means unset. An `envconfig` tag would also read the variable without its prefix.
type environment struct {
	Namespaces, Selector, Concurrency, Window, Urgent, Allow, Method, Preflight, Deep, Probe *string
	Listen, Token, Auth, Sink                                                                *string

	ExcludeNamespaces, NamespaceSelector, MaxFailures, RolloutTimeout, ReadyTimeout *string `split_words:"true"`
	PassTimeout, IssuerSecret, TrustBundle, ReadinessGates, StateNamespace          *string `split_words:"true"`
	LogLevel, AllowForce, EventTypes, TLSCertFile, TLSKeyFile                       *string `split_words:"true"`
	NatsURL, NatsStream, NatsConsumer, TokenFile, AllowedSubjects                   *string `split_words:"true"`
	NatsSubject, TokenAudience, SinkTokenFile, TerminationLog                       *string `split_words:"true"`
}

// Shape says how a setting's text is treated before it is parsed.
type Shape int

// The shapes of a setting.
const (
	// Single is one value; empty text means the default.
	Single Shape = iota
	// List gathers repeated flags; empty text means the empty list.
	List
	// Switch is a flag that needs no value.
	Switch
)

// Definition describes one setting, for its flag, its variable and the manual.
type Definition struct {
	// Name is the variable without its REMESH_ prefix.
	Name    string
	Short   string
	Default string
	Help    string
	Shape   Shape
	// Choices lists the accepted words, for a setting that has a fixed set.
	Choices []string

	text  *string
	parse func(string) error
}

// Flag returns the name of the setting's flag.
func (d Definition) Flag() string { return strings.ReplaceAll(strings.ToLower(d.Name), "_", "-") }

// Definitions lists every setting.
func Definitions() []Definition { return define(&environment{}, &Settings{}) }

func define(e *environment, s *Settings) []Definition {
	return append(definePass(e, s), defineEvents(e, &s.Events)...)
}

// into makes a parser store its value.
func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

const latticeGate = "application-networking.k8s.aws/gateway-api-controller=application-networking.k8s.aws/pod-readiness-gate"

func definePass(e *environment, s *Settings) []Definition {
	return []Definition{
		{
			Name: "NAMESPACES", Short: "n", Shape: List, Help: "Namespaces to cover: names or globs. Unset means all.",
			text: e.Namespaces, parse: into(&s.Scope.Namespaces, someNamespaces),
		}, {
			Name: "EXCLUDE_NAMESPACES", Shape: List, Default: "kube-system,kube-public,kube-node-lease",
			Help: "Namespaces to leave out, even if another setting includes them.",
			text: e.ExcludeNamespaces, parse: into(&s.Scope.Exclude, each(namespacePattern)),
		}, {
			Name: "NAMESPACE_SELECTOR", Help: "Label selector on namespaces.",
			text: e.NamespaceSelector, parse: into(&s.Scope.NamespaceSelector, selector),
		}, {
			Name: "SELECTOR", Short: "l", Help: "Label selector on workloads.",
			text: e.Selector, parse: into(&s.Scope.Selector, selector),
		}, {
			Name: "CONCURRENCY", Default: "10", Help: "How many restarts may run at once in the cluster, including those that earlier passes began.",
			text: e.Concurrency, parse: into(&s.Concurrency, count),
		}, {
			Name: "MAX_FAILURES", Default: "3", Help: "How many unresolved failed restarts, over all passes, stop any more from starting.",
			text: e.MaxFailures, parse: into(&s.MaxFailures, count),
		}, {
			Name: "ROLLOUT_TIMEOUT", Default: "10m", Help: "How long a restart may make no progress before it fails.",
			text: e.RolloutTimeout, parse: into(&s.RolloutTimeout, positiveDuration),
		}, {
			Name: "READY_TIMEOUT", Default: "5m", Help: "Longest wait for the mesh's control plane, or for the lock.",
			text: e.ReadyTimeout, parse: into(&s.ReadyTimeout, duration),
		}, {
			Name: "PASS_TIMEOUT", Help: "How long a pass may take, from its event's arrival. The next pass follows the rollouts under way.",
			text: e.PassTimeout, parse: into(&s.PassTimeout, optionalDuration),
		}, {
			Name: "WINDOW", Default: "always", Help: "When restarts may begin, such as Mon-Fri 22:00-06:00 Europe/Berlin. Separate several windows with semicolons.",
			text: e.Window, parse: into(&s.Window, window.Parse),
		}, {
			Name: "URGENT", Shape: List, Default: "cert-expired,proxy-unhealthy",
			Help: "What makes a restart too urgent to wait for the window, its wave, healthy pods or another rollout: proxy-unhealthy, unhealthy, or any reason.",
			text: e.Urgent, parse: into(&s.Urgent, each(oneOf(urgencies()...))), Choices: words.Strings(urgencies()),
		}, {
			Name: "ALLOW", Shape: List, Help: "Causes to waive: " + words.Join(contract.Waivable, len(contract.Waivable)) + ".",
			text: e.Allow, parse: into(&s.Allow, each(oneOf(contract.Waivable...))), Choices: words.Strings(contract.Waivable),
		}, {
			Name: "METHOD", Default: "auto", Help: "How to restart: auto, or evict, which never touches a template.",
			text: e.Method, parse: into(&s.Method, oneOf(methods...)), Choices: words.Strings(methods),
		}, {
			Name: "PREFLIGHT", Default: "auto", Help: "The dry run before each restart: auto (where RBAC permits), required or off.",
			text: e.Preflight, parse: into(&s.Preflight, oneOf(preflights...)), Choices: words.Strings(preflights),
		}, {
			Name: "DEEP", Shape: Switch, Default: "false", Help: "Compare each proxy's settings with a new pod's, in a dry run, and restart those that differ.",
			text: e.Deep, parse: into(&s.Deep, words.Bool),
		}, {
			Name: "PROBE", Default: "auto", Help: "How to read the proxies' certificates: auto, direct, port-forward or off.",
			text: e.Probe, parse: into(&s.Probe, oneOf(probes...)), Choices: words.Strings(probes),
		}, {
			Name: "ISSUER_SECRET", Shape: Switch, Default: "false", Help: "Read the issuer's certificate from Linkerd's Secret linkerd-identity-issuer.",
			text: e.IssuerSecret, parse: into(&s.IssuerSecret, words.Bool),
		}, {
			Name: "TRUST_BUNDLE", Help: "namespace/name of a ConfigMap to copy into each meshed namespace.",
			text: e.TrustBundle, parse: into(&s.TrustBundle, objectName),
		}, {
			Name: "READINESS_GATES", Shape: List, Default: latticeGate, Help: "controllerName=conditionType pairs: the gate that each gateway controller sets.",
			text: e.ReadinessGates, parse: into(&s.ReadinessGates, pairs(gate)),
		}, {
			Name: "STATE_NAMESPACE", Default: "remesh-system", Help: "Namespace of the Lease remesh and the ConfigMap remesh-state.",
			text: e.StateNamespace, parse: into(&s.StateNamespace, namespaceName),
		}, {
			Name: "LOG_LEVEL", Default: "info", Help: "Lowest level that is logged: debug, info, warn or error.",
			text: e.LogLevel, parse: into(&s.LogLevel, logLevel), Choices: logLevels,
		},
	}
}

var (
	methods    = []Method{MethodAuto, MethodEvict}
	preflights = []Preflight{PreflightAuto, PreflightRequired, PreflightOff}
	probes     = []Probe{ProbeAuto, ProbeDirect, ProbePortForward, ProbeOff}
	logLevels  = []string{"debug", "info", "warn", "error"}
)

func urgencies() []Urgency {
	all := []Urgency{ProxyUnhealthy, Unhealthy}
	for _, reason := range contract.Reasons {
		all = append(all, Urgency(reason))
	}
	return all
}
