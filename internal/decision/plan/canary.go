package plan

import (
	"slices"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// perPass lists the reasons that need a canary in every pass: an issuer or a setting can go bad while the
// target stays the same.
var perPass = []contract.Reason{contract.CertExpired, contract.ProxyConfig}

type meshReason struct {
	mesh   fleet.Mesh
	reason contract.Reason
}

// unproved reports whether the step would be a canary.
func (q *Queue) unproved(step *Step) bool {
	return !slices.ContainsFunc(q.verified, step.Target.Same) ||
		slices.ContainsFunc(perPass, func(r contract.Reason) bool { return step.Has(r) && !q.cured[meshReason{step.Mesh, r}] })
}

// mayTry admits one canary for a target, and never more canaries than failures are left to spend.
func (q *Queue) mayTry(step *Step, f front) bool {
	if !q.unproved(step) {
		return true
	}
	canaries := 0
	for _, other := range q.flying {
		if q.unproved(other) {
			if other.Target.Same(step.Target) {
				return false
			}
			canaries++
		}
	}
	return canaries+len(q.failures) < q.settings.MaxFailures && !q.hasBetterCanary(step, f)
}

// hasBetterCanary keeps urgency, which sorts a step first, from making a poor canary of it.
func (q *Queue) hasBetterCanary(step *Step, f front) bool {
	if !step.Urgent || step.Standing == Heal || step.Expect.ControlPlane {
		return false
	}
	return slices.ContainsFunc(q.pending, func(other *Step) bool {
		better := step.Exposed() && !other.Exposed() || step.Exposed() == other.Exposed() && other.Wave < step.Wave
		return better && other.Target.Same(step.Target) && q.unproved(other) && f.admits(other) && q.free(other)
	})
}
