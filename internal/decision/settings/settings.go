// Package settings reads and checks the REMESH_* variables and their flags.
package settings

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/decision/window"
)

// Settings is a checked configuration.
type Settings struct {
	Scope          scope.Scope
	Concurrency    int
	MaxFailures    int
	RolloutTimeout time.Duration
	ReadyTimeout   time.Duration
	// PassTimeout is zero for no limit.
	PassTimeout    time.Duration
	Window         window.Schedule
	Urgent         []Urgency
	Allow          []contract.Cause
	Method         Method
	Preflight      Preflight
	Deep           bool
	Probe          Probe
	IssuerSecret   bool
	TrustBundle    fleet.ObjectName
	ReadinessGates []Gate
	StateNamespace string
	LogLevel       zerolog.Level

	Events

	// Kubeconfig and Context come from flags alone, as in kubectl.
	Kubeconfig, Context string
	// Warnings names the unknown REMESH_* variables.
	Warnings []string
}

// Events holds the settings of the ways in and out.
type Events struct {
	AllowForce   bool
	EventTypes   []EventType
	Listen       string
	TLSCertFile  string
	TLSKeyFile   string
	NatsURL      string
	NatsStream   string
	NatsConsumer string
	NatsSubject  string
	Token        string
	TokenFile    string
	// AllowedSubjects holds full user names, such as system:serviceaccount:ci:deployer.
	AllowedSubjects []string
	TokenAudience   string
	// NoAuth is AUTH=none.
	NoAuth         bool
	Sink           string
	SinkTokenFile  string
	TerminationLog string

	// Overrides holds the extensions of K_CE_OVERRIDES, and SinkRoots the PEM text of K_CA_CERTS.
	Overrides map[string]string
	SinkRoots string
}

// Urgency is a trigger of URGENT: a reason, or one of the two constants.
type Urgency string

// The triggers that are not reasons.
const (
	ProxyUnhealthy Urgency = "proxy-unhealthy"
	Unhealthy      Urgency = "unhealthy"
)

// Method is a choice of how to restart.
type Method string

// The values of METHOD and of the annotation remesh.dev/method.
const (
	MethodAuto  Method = "auto"
	MethodEvict Method = "evict"
)

// Preflight says when a restart needs a dry run.
type Preflight string

// The values of PREFLIGHT.
const (
	PreflightAuto     Preflight = "auto"
	PreflightRequired Preflight = "required"
	PreflightOff      Preflight = "off"
)

// Probe is the route to the proxies' certificates.
type Probe string

// The values of PROBE.
const (
	ProbeAuto        Probe = "auto"
	ProbeDirect      Probe = "direct"
	ProbePortForward Probe = "port-forward"
	ProbeOff         Probe = "off"
)

// Gate is the readiness gate that a gateway controller sets.
type Gate struct {
	Controller, Condition string
}

// EventType maps a foreign event type, or a prefix ending in *, to one of ours.
type EventType struct {
	Pattern, As string
}

// The event types that start a pass.
const (
	MeshUpgraded       = "mesh-upgraded"
	TrustAnchorRotated = "trust-anchor-rotated"
	Timer              = "timer"
)
