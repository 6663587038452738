package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
)

// Warnings holds the workloads that each warning is about, so that thousands make one line.
type Warnings map[string][]fleet.Ref

// Add notes that the warning is about the workload too.
func (n Warnings) Add(ref fleet.Ref, text string) { n[text] = append(n[text], ref) }

// Line phrases one of the warnings.
func (n Warnings) Line(text string) string { return fleet.Names(n[text]) + ": " + text }

// Lines phrases them all.
func (n Warnings) Lines() []string {
	return lo.Map(slices.Sorted(maps.Keys(n)), func(text string, _ int) string { return n.Line(text) })
}

func (n Warnings) about(s *Step) {
	w := s.Workload
	if _, damaged := ledger.LastAttempt(w); damaged {
		n.Add(w.Ref, "the annotation "+fleet.AttemptAnnotation+" is damaged, and is ignored")
	}
	if s.Unreadable {
		n.Add(w.Ref, "the proxy's image has a digest and no tag, so only --deep can tell whether it is current")
	}
	if len(s.Reasons) == 0 && len(w.Pods) > 0 && s.Doubt != nil && s.Doubt.Cause == contract.UnknownRevision {
		n.Add(w.Ref, "pods have no proxy and would get none: "+s.Doubt.Detail)
	}
	if len(s.Reasons) > 0 && s.Hold == nil && len(movingImages(w)) > 0 {
		n.Add(w.Ref, "a restart may also ship new application code, since an image has a tag and the pull policy Always; pin the image by its digest")
	}
}

// movingImages takes any tag for one that can move, unless it is pinned by a digest.
func movingImages(w *fleet.Workload) (images []string) {
	for _, c := range w.Template.Containers {
		if c.PullAlways && !strings.Contains(c.Image, "@") && c.Image != "auto" && !slices.Contains(images, c.Image) {
			images = append(images, c.Image)
		}
	}
	return images
}
