package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// Verdict is one guard's answer.
type Verdict struct {
	Guard string
	// Hold is nil when the guard has no objection.
	Hold   *contract.Hold
	Waived bool
}

// subject is what a guard looks at.
type subject struct {
	*Step
	planner *Planner
	now     time.Time
}

// guards is in the order of precedence: what a person must mend comes before what time mends, so that the
// first objection is the one worth reading. mesh-ready is last, since a pass waits only for a restart that
// nothing else holds.
var guards = []struct {
	name  string
	check func(subject) *contract.Hold
}{
	{"opt-out", optedOut},
	{"own-workload", ownWorkload},
	{"job", job},
	{"bare-pod", barePod},
	{"earlier-failure", earlierFailure},
	{"annotations", badAnnotation},
	{"control-plane", controlPlane},
	{"manual-injection", manualInjection},
	{"injection", doubtfulInjection},
	{"unmesh", unmesh},
	{"trust", trustUnsafe},
	{"operator-owned", operatorOwned},
	{"paused", paused},
	{"on-delete", onDelete},
	{"partition", partition},
	{"downtime", downtime},
	{"will-stall", willStall},
	{"attempts", tooManyAttempts},
	{"rollout", rolloutInProgress},
	{"health", unhealthy},
	{"disruption-budget", disruptionBudget},
	{"window", outsideWindow},
	{"mesh-ready", meshNotReady},
}

// Verdicts asks every guard about a step that Judge found a reason for.
func (p *Planner) Verdicts(s *Step, now time.Time) []Verdict {
	verdicts := make([]Verdict, len(guards))
	for i, guard := range guards {
		hold := guard.check(subject{Step: s, planner: p, now: now})
		verdicts[i] = Verdict{Guard: guard.name, Hold: hold, Waived: hold != nil && s.waives(hold)}
	}
	return verdicts
}

var (
	urgentWaives = []contract.Cause{contract.Window, contract.Wave, contract.Unhealthy, contract.RolloutInProgress}
	// A broken workload is down already, and its own failed rollout is what holds it.
	healWaives  = append([]contract.Cause{contract.DisruptionBudget, contract.Downtime, contract.WillStall}, urgentWaives...)
	retryWaives = []contract.Cause{contract.Unhealthy, contract.RolloutInProgress}
)

func (s *Step) waives(hold *contract.Hold) bool {
	switch {
	case hold == s.Doubt, s.Workload.StandIn:
		return false
	case s.Recipe.NeedsSettled && slices.Contains(retryWaives, hold.Cause) && s.AttemptState == Clear:
		return false
	}
	return s.Waives(hold.Cause)
}

// Waives reports whether the step may go in spite of the cause.
func (s *Step) Waives(cause contract.Cause) bool {
	return slices.Contains(s.choices.allow, cause) ||
		s.Urgent && slices.Contains(urgentWaives, cause) ||
		s.AttemptState == Heal && slices.Contains(healWaives, cause) ||
		s.AttemptState == Retry && slices.Contains(retryWaives, cause)
}

// IgnoresWaves reports whether the step goes ahead of all waves.
func (s *Step) IgnoresWaves() bool { return s.Expect.ControlPlane || s.Waives(contract.Wave) }

func hold(cause contract.Cause, detail, nextStep string) *contract.Hold {
	return &contract.Hold{Cause: cause, Detail: detail, NextStep: nextStep}
}

// allowing gives the command that waives a cause for this workload.
func (s subject) allowing(cause contract.Cause) string {
	value := string(cause)
	for _, other := range s.choices.allow {
		if other != cause && !slices.Contains(s.planner.Settings.Allow, other) {
			value += "," + string(other)
		}
	}
	return fmt.Sprintf("kubectl annotate %s remesh.dev/allow=%s --overwrite", s.Workload.Kubectl(), value)
}
