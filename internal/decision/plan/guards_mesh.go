package plan

import (
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
)

// These guards ask whether the mesh would give a new pod what it should have.

func controlPlane(s subject) *contract.Hold {
	if !s.Expect.ControlPlane {
		return nil
	}
	detail := "this part of the control plane holds a certificate that is out of date"
	if s.Has(contract.CertRotated) {
		detail = "this part of the control plane started before the trust bundle changed, and reads it only once"
	}
	return hold(contract.ControlPlane, detail,
		"Run a pass with --allow control-plane, or: kubectl rollout restart "+s.Workload.Kubectl())
}

func manualInjection(s subject) *contract.Hold {
	if s.Expect.ControlPlane || !s.Baked(&s.Workload.Template) {
		return nil
	}
	return hold(contract.ManualInjection, "the proxy is written into the template, so a restart would bring the same one",
		"Inject the manifest again and apply it, or remove the proxy from it and let the injector add one.")
}

func doubtfulInjection(s subject) *contract.Hold { return s.Doubt }

func unmesh(s subject) *contract.Hold { return s.Unasked }

func trustUnsafe(s subject) *contract.Hold { return s.planner.Evidence.Trust[s.Mesh].Verdict.Hold }

func meshNotReady(s subject) *contract.Hold {
	// Restarting the control plane may be the very thing that makes it ready.
	if !s.Expect.Inject || s.Expect.ControlPlane {
		return nil
	}
	if lack := s.planner.Meshes.Get(s.Mesh).NotReady(s.Expect.Revision); lack != "" {
		return mesh.NotReadyHold(lack)
	}
	return nil
}
