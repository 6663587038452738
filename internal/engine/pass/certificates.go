package pass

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

// leafAge is how long a probe's answer serves a later survey of the same pass.
const leafAge = time.Minute

// readCertificates probes the proxies and judges each mesh's trust. A narrow pass that finds a rotation
// under way reads the whole mesh, since the pods that it would cut off may be anywhere.
func (p *pass) readCertificates(ctx context.Context, s *survey) error {
	s.planner.Evidence.Leaf = p.prober.Leaf
	p.assess(ctx, s)
	if slices.ContainsFunc(p.inScope(s.planner.Meshes), func(m mesh.Mesh) bool { return s.planner.Evidence.Trust[m.Name()].Verdict.NeedsWhole }) {
		if err := p.readWhole(ctx, s); err == nil {
			p.assess(ctx, s)
		} else if !errors.Is(err, contract.ErrForbidden) {
			return err
		}
	}
	unchecked := 0
	for _, m := range p.inScope(s.planner.Meshes) {
		verdict := s.planner.Evidence.Trust[m.Name()].Verdict
		s.warnings = append(s.warnings, verdict.Warnings...)
		unchecked += verdict.Report.PodsUnchecked
	}
	if total, err := p.prober.Failure(); err != nil && unchecked > 0 {
		advice := ""
		if total {
			advice = "; let remesh reach ports 4191 and 15020 or port-forward, or set PROBE=off"
		}
		s.warnings = append(s.warnings, fmt.Sprintf("%s could not be probed, and their certificates are unchecked (%v)%s", words.Count(unchecked, "pod"), err, advice))
	}
	return nil
}

func (p *pass) assess(ctx context.Context, s *survey) {
	if p.prober != nil {
		pods := slices.Clone(s.snapshot.Strays)
		for _, w := range s.snapshot.Workloads {
			pods = append(pods, w.Pods...)
		}
		p.prober.Probe(ctx, slices.DeleteFunc(pods, func(pod *fleet.Pod) bool { return pod.Terminating }), leafAge)
	}
	s.planner.Evidence.Trust = s.planner.Assess(s.snapshot, p.request.Trigger.Type == settings.TrustAnchorRotated, p.client.Now())
}

// trustReports gives the verdicts, and says whether a mesh's restarts are held as unsafe.
func (p *pass) trustReports(s *survey) (reports []contract.Trust, unsafe *contract.Hold) {
	for _, m := range p.inScope(s.planner.Meshes) {
		t, judged := s.planner.Evidence.Trust[m.Name()]
		r := t.Verdict.Report
		if !judged {
			r = contract.Trust{Anchors: []string{}, RemovableAnchors: []string{}}
		}
		r.Mesh = string(m.Name())
		r.RetirableRevisions = s.planner.Retirable(m, s.snapshot)
		reports = append(reports, r)
		if t.Verdict.Hold != nil && !slices.Contains(p.settings.Allow, contract.TrustUnsafe) {
			unsafe = t.Verdict.Hold
		}
	}
	return reports, unsafe
}
