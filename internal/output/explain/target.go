package explain

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// Target is the workload that was asked about, or one of its pods.
type Target struct {
	Namespace, Name string
	// Kind is in lower case, and empty for any.
	Kind string
}

var shortKinds = map[string]string{
	"deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset", "ro": "rollout", "po": "pod",
}

// ParseTarget reads kubectl's ways to name an object: KIND/NAME or KIND NAME. A NAME alone is of any kind.
func ParseTarget(namespace string, args []string) (Target, error) {
	parts := strings.Split(strings.TrimSpace(strings.Join(args, "/")), "/")
	if len(parts) > 2 || slices.Contains(parts, "") {
		return Target{}, errors.New("name one workload or pod, like this: remesh explain deploy/web -n shop")
	}
	t := Target{Namespace: namespace, Name: parts[len(parts)-1]}
	if len(parts) == 2 {
		// kubectl -o name adds the group, as in deployment.apps/web.
		t.Kind, _, _ = strings.Cut(strings.ToLower(parts[0]), ".")
	}
	return t, nil
}

// IsKind reports whether the target can be of that kind.
func (t Target) IsKind(kind fleet.Kind) bool {
	lower := strings.ToLower(string(kind))
	return t.Kind == "" || t.Kind == lower || t.Kind == lower+"s" || shortKinds[t.Kind] == lower
}

func (t Target) names(kind fleet.Kind, name string) bool { return name == t.Name && t.IsKind(kind) }

// find returns the one workload that the target means. A pod or a ReplicaSet stands for its owner.
func (t Target) find(snapshot *fleet.Snapshot) (*fleet.Workload, error) {
	if snapshot.Namespaces[t.Namespace] == nil {
		return nil, fmt.Errorf("namespace %s does not exist, or may not be read; name another with -n", t.Namespace)
	}
	var found []*fleet.Workload
	var titles, others []string
	for _, w := range snapshot.Workloads {
		if w.Namespace != t.Namespace {
			continue
		}
		title := strings.ToLower(string(w.Kind)) + "/" + w.Name
		isPart := func(p *fleet.Pod) bool {
			return t.names(fleet.BarePod, p.Name) || p.Owner != nil && t.names(p.Owner.Kind, p.Owner.Name)
		}
		if t.names(w.Kind, w.Name) || slices.ContainsFunc(w.Pods, isPart) {
			found = append(found, w)
			titles = append(titles, title)
		}
		if t.IsKind(w.Kind) {
			// Of two names that are as near, the first is offered.
			others = slices.Insert(others, 0, title)
		} else {
			others = append(others, title)
		}
	}
	switch asked := strings.TrimPrefix(t.Kind+"/"+t.Name, "/"); len(found) {
	case 0:
		return nil, fmt.Errorf("namespace %s has no %s%s", t.Namespace, asked, t.hint(others))
	case 1:
		return found[0], nil
	default:
		return nil, fmt.Errorf("%s is ambiguous in namespace %s; name one of %s", asked, t.Namespace, words.Join(titles, 5))
	}
}

func (t Target) hint(titles []string) string {
	if len(titles) == 0 {
		return ", nor any other workload; name another namespace with -n"
	}
	names := make([]string, len(titles))
	for i, title := range titles {
		_, names[i], _ = strings.Cut(title, "/")
	}
	if near, ok := words.Nearest(t.Name, names); ok {
		return "; did you mean " + titles[slices.Index(names, near)] + "?"
	}
	return "; it has " + words.Join(slices.Sorted(slices.Values(titles)), 5)
}
