package schedule

import (
	"slices"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/plan"
)

// perPass lists the reasons that need a canary in every pass: an issuer or a setting can go bad while the
// target stays the same.
var perPass = []contract.Reason{contract.CertExpired, contract.ProxyConfig}

type meshReason struct {
	mesh   fleet.Mesh
	reason contract.Reason
}

// proof is what restarts have shown to work.
type proof struct {
	targets []ledger.Target
	cured   []meshReason
}

// covers reports whether the step needs no canary.
func (p *proof) covers(step *plan.Step) bool {
	uncured := func(r contract.Reason) bool {
		return step.Has(r) && !slices.Contains(p.cured, meshReason{step.Mesh, r})
	}
	return slices.ContainsFunc(p.targets, step.Target.Same) && !slices.ContainsFunc(perPass, uncured)
}

func (p *proof) add(step *plan.Step) {
	if !slices.ContainsFunc(p.targets, step.Target.Same) {
		p.targets = append(p.targets, step.Target)
	}
	for _, reason := range step.Reasons {
		if cure := (meshReason{step.Mesh, reason}); !slices.Contains(p.cured, cure) {
			p.cured = append(p.cured, cure)
		}
	}
}

// canaryAllows admits one canary for a target, and never more canaries than failures are left to spend.
func (s *Schedule) canaryAllows(step *plan.Step, wave currentWave) bool {
	if s.proof.covers(step) {
		return true
	}
	canaries := 0
	for _, other := range s.inProgress {
		if !s.proof.covers(other) {
			if other.Target.Same(step.Target) {
				return false
			}
			canaries++
		}
	}
	return canaries+len(s.failures) < s.settings.MaxFailures && !s.hasBetterCanary(step, wave)
}

// hasBetterCanary keeps urgency, which sorts a step first, from making a poor canary of it.
func (s *Schedule) hasBetterCanary(step *plan.Step, wave currentWave) bool {
	if !step.Urgent || step.AttemptState == plan.Heal || step.Expect.ControlPlane {
		return false
	}
	return slices.ContainsFunc(s.pending, func(other *plan.Step) bool {
		better := step.Exposed() && !other.Exposed() || step.Exposed() == other.Exposed() && other.Wave < step.Wave
		return better && other.Target.Same(step.Target) && !s.proof.covers(other) && s.inTurn(other, wave) && s.sharesNothing(other, wave)
	})
}

// canaries names, in their order, the steps that would each go ahead of the rest of their target.
func (s *Schedule) canaries(steps []*plan.Step, wave currentWave) (names []string) {
	expected := proof{targets: slices.Clone(s.proof.targets), cured: slices.Clone(s.proof.cured)}
	for _, step := range s.inProgress {
		expected.add(step)
	}
	for _, step := range steps {
		if !expected.covers(step) && !s.hasBetterCanary(step, wave) {
			expected.add(step)
			names = append(names, step.Workload.String())
		}
	}
	return names
}
