package fleet

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// The annotations that remesh writes and reads.
const (
	StampAnnotation   = "kubectl.kubernetes.io/restartedAt"
	AttemptAnnotation = "remesh.dev/attempt"
	SkipAnnotation    = "remesh.dev/skip"
	AllowAnnotation   = "remesh.dev/allow"
	MethodAnnotation  = "remesh.dev/method"
	WaveAnnotation    = "remesh.dev/wave"
)

// Workload is something that owns pods, or a pod without an owner.
type Workload struct {
	Ref
	UID                 types.UID
	Generation          int64
	Labels, Annotations map[string]string
	// Controller is the workload's own owner, such as an operator's resource.
	Controller *Owner
	Deleting   bool
	// StandIn marks a record made from a pod, for an owner whose kind is not listed.
	StandIn bool

	// Selector is the pods' label selector, as text.
	Selector string
	Template Template
	// TemplateFrom names the Deployment whose template an Argo Rollout uses.
	TemplateFrom string
	// Replicas is the number of pods wanted.
	Replicas int
	MinReady time.Duration
	Paused   bool
	Strategy Strategy
	Status   Status

	// Pods includes those that are terminating.
	Pods []*Pod
}

// Strategy is how the workload's controller replaces pods, with percentages resolved.
type Strategy struct {
	Recreate, OnDelete bool
	Partition          int
	Surge, Unavailable int
}

// Status is the controller's account of the workload.
type Status struct {
	// Observed is false while the status describes an earlier spec.
	Observed                  bool
	Total, Updated, Available int
	// Unfinished says what a controller still has to do although the numbers add up.
	Unfinished string
	// Stalled is the message of an exceeded progress deadline, since StalledAt.
	Stalled   string
	StalledAt time.Time
	// CannotCreate is the message of a ReplicaFailure condition.
	CannotCreate string
}

// Live returns the pods that are not terminating.
func (w *Workload) Live() []*Pod {
	terminating := func(p *Pod) bool { return p.Terminating }
	if !slices.ContainsFunc(w.Pods, terminating) {
		return w.Pods
	}
	return slices.DeleteFunc(slices.Clone(w.Pods), terminating)
}

// Rolling reports whether the controller is still replacing pods.
func (w *Workload) Rolling() bool {
	s := w.Status
	if !s.Observed {
		return true
	}
	if w.Strategy.OnDelete {
		return false
	}
	return s.Updated < w.Replicas-w.Strategy.Partition || w.Strategy.Partition == 0 && (s.Total > s.Updated || s.Unfinished != "")
}

// Healthy reports whether every wanted pod is there and Ready.
func (w *Workload) Healthy() bool {
	live := w.Live()
	return w.Status.Available >= w.Replicas && len(live) >= w.Replicas && w.Unready() == nil
}

// Unready returns the live pod that best explains why the workload is not healthy, or nil.
func (w *Workload) Unready() *Pod {
	var found *Pod
	for _, p := range w.Pods {
		if !p.Ready && !p.Terminating && (found == nil || p.Trouble.Fatal && !found.Trouble.Fatal) {
			found = p
		}
	}
	return found
}

// Owns reports whether a pod that matches the workload's selector is really its own. Selectors overlap;
// a ReplicaSet is named after its owner and its hash.
func (w *Workload) Owns(p *Pod) bool {
	switch {
	case p.Owner == nil:
		return false
	case w.Kind == Deployment && p.Owner.Name == w.Name+"-"+p.Labels["pod-template-hash"],
		w.Kind == Rollout && p.Owner.Name == w.Name+"-"+p.Labels["rollouts-pod-template-hash"]:
		return p.Owner.Kind == ReplicaSet
	}
	return p.Owner.UID == w.UID || slices.ContainsFunc(w.Pods, func(known *Pod) bool { return known.Owner.UID == p.Owner.UID })
}

// listed reports whether the owner is of a kind that remesh lists. Other groups reuse these names.
func (o *Owner) listed() bool {
	return strings.HasPrefix(o.APIVersion, "apps/") && (o.Kind == ReplicaSet || o.Kind == StatefulSet || o.Kind == DaemonSet)
}

// OwnsReplicaSets reports whether the owner is a Deployment or an Argo Rollout.
func (o *Owner) OwnsReplicaSets() bool {
	return o != nil && (o.Kind == Deployment && strings.HasPrefix(o.APIVersion, "apps/") ||
		o.Kind == Rollout && strings.HasPrefix(o.APIVersion, "argoproj.io/"))
}
