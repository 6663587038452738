package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// LeafAge is how long a probe's answer serves a later survey of the same pass.
const LeafAge = time.Minute

// readCertificates probes the proxies and judges each mesh's trust. A narrow pass that finds a rotation
// under way reads the whole mesh, since the pods that it would cut off may be anywhere.
func (v *Surveyor) readCertificates(ctx context.Context, s *Survey) error {
	v.assess(ctx, s)
	if slices.ContainsFunc(s.Meshes(), func(m mesh.Mesh) bool { return s.Planner.Evidence.Trust[m.Name()].Verdict.NeedsWhole }) {
		if err := v.readWhole(ctx, s); err == nil {
			v.assess(ctx, s)
		} else if !errors.Is(err, contract.ErrForbidden) {
			return err
		}
	}
	unchecked := 0
	for _, m := range s.Meshes() {
		verdict := s.Planner.Evidence.Trust[m.Name()].Verdict
		s.Warnings = append(s.Warnings, verdict.Warnings...)
		unchecked += verdict.Report.PodsUnchecked
	}
	if total, err := v.Prober.Failure(); err != nil && unchecked > 0 {
		advice := ""
		if total {
			advice = "; let remesh reach ports 4191 and 15020 or port-forward, or set REMESH_PROBE=off"
		}
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s could not be probed, and their certificates are unchecked (%v)%s", words.Count(unchecked, "pod"), err, advice))
	}
	return nil
}

func (v *Surveyor) assess(ctx context.Context, s *Survey) {
	if v.Settings.Probe != settings.ProbeOff {
		pods := slices.Clone(s.Snapshot.Strays)
		for _, w := range s.Snapshot.Workloads {
			pods = append(pods, w.Pods...)
		}
		v.Prober.Probe(ctx, slices.DeleteFunc(pods, func(pod *fleet.Pod) bool { return pod.Terminating }), LeafAge)
	}
	s.Planner.Evidence.Trust = s.Planner.Assess(s.Snapshot, v.RotationAnnounced, v.Source.Now())
}
