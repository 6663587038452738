package contract

import "slices"

// Reason says why a workload's pods are stale.
type Reason string

// The reasons of the public contract.
const (
	ProxyMissing  Reason = "proxy-missing"
	ProxyOutdated Reason = "proxy-outdated"
	ProxyUnmesh   Reason = "proxy-unmesh"
	ProxyConfig   Reason = "proxy-config"
	CertRotated   Reason = "cert-rotated"
	IssuerRotated Reason = "issuer-rotated"
	CertExpired   Reason = "cert-expired"
	GateMissing   Reason = "gate-missing"
	Force         Reason = "force"
)

// Reasons lists every reason, in the order in which a summary gives them.
var Reasons = []Reason{
	ProxyMissing, ProxyOutdated, ProxyUnmesh, ProxyConfig, CertRotated, IssuerRotated, CertExpired, GateMissing, Force,
}

// Result is what became of a stale workload.
type Result string

// The results of the public contract.
const (
	Planned   Result = "planned"
	Restarted Result = "restarted"
	Failed    Result = "failed"
	Deferred  Result = "deferred"
	Blocked   Result = "blocked"
	Skipped   Result = "skipped"
)

// Results lists every result, problems first.
var Results = []Result{Failed, Blocked, Deferred, Planned, Restarted, Skipped}

// Cause says why a workload was left stale.
type Cause string

// The causes of the public contract.
const (
	Crash      Cause = "crash"
	Timeout    Cause = "timeout"
	StillStale Cause = "still-stale"
	Reverted   Cause = "reverted"

	Window            Cause = "window"
	Wave              Cause = "wave"
	TimeBudget        Cause = "time-budget"
	RolloutInProgress Cause = "rollout-in-progress"
	Unhealthy         Cause = "unhealthy"
	DisruptionBudget  Cause = "disruption-budget"
	MeshNotReady      Cause = "mesh-not-ready"
	TrustUnsafe       Cause = "trust-unsafe"
	Halted            Cause = "halted"
	Stopped           Cause = "stopped"

	Paused          Cause = "paused"
	OnDelete        Cause = "on-delete"
	Partition       Cause = "partition"
	Downtime        Cause = "downtime"
	OperatorOwned   Cause = "operator-owned"
	WillStall       Cause = "will-stall"
	Quota           Cause = "quota"
	Rejected        Cause = "rejected"
	BarePod         Cause = "bare-pod"
	ManualInjection Cause = "manual-injection"
	UnknownRevision Cause = "unknown-revision"
	Unmesh          Cause = "unmesh"
	ControlPlane    Cause = "control-plane"
	NoEffect        Cause = "no-effect"
	TooManyAttempts Cause = "too-many-attempts"

	OptedOut Cause = "opted-out"
	Job      Cause = "job"
)

// Causes lists the causes of each result that has any.
var Causes = map[Result][]Cause{
	Failed: {Crash, Timeout, StillStale, Reverted},
	Deferred: {
		Window, Wave, TimeBudget, RolloutInProgress, Unhealthy, DisruptionBudget, MeshNotReady, TrustUnsafe, Halted, Stopped,
	},
	Blocked: {
		Paused, OnDelete, Partition, Downtime, OperatorOwned, WillStall, Quota, Rejected, BarePod, ManualInjection,
		UnknownRevision, Unmesh, ControlPlane, NoEffect, TooManyAttempts,
	},
	Skipped: {OptedOut, Job},
}

// Waivable lists the causes that ALLOW and the annotation remesh.dev/allow accept.
var Waivable = []Cause{Downtime, OnDelete, OperatorOwned, WillStall, Unmesh, ControlPlane, TrustUnsafe}

// Result returns the result that the cause belongs to. An unknown cause needs a person.
func (c Cause) Result() Result {
	for result, causes := range Causes {
		if slices.Contains(causes, c) {
			return result
		}
	}
	return Blocked
}

// Hold is a cause with its evidence and the way forward.
type Hold struct {
	Cause    Cause  `json:"cause"`
	Detail   string `json:"detail"`
	NextStep string `json:"nextStep"`
}

// Postpone returns a hold that asks nothing of anyone, since a later pass will do.
func Postpone(cause Cause, detail string) *Hold {
	return &Hold{Cause: cause, Detail: detail, NextStep: "A later pass will go on."}
}

// Outcome is the verdict on a whole pass.
type Outcome string

// The outcomes of the public contract.
const (
	Converged     Outcome = "converged"
	Incomplete    Outcome = "incomplete"
	OutcomeFailed Outcome = "failed"
)

// The exit statuses of the public contract.
const (
	ExitOK         = 0
	ExitFailed     = 1
	ExitBadInput   = 2
	ExitIncomplete = 3
)

// ExitStatus maps an outcome to the exit status of a command.
func (o Outcome) ExitStatus(strict bool) int {
	switch {
	case o == Converged, o == Incomplete && !strict:
		return ExitOK
	case o == Incomplete:
		return ExitIncomplete
	default:
		return ExitFailed
	}
}
