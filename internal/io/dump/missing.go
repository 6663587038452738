package dump

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

const builtIn = "namespaces,nodes,pods,services,configmaps,persistentvolumeclaims,deployments,statefulsets,daemonsets,replicasets," +
	"poddisruptionbudgets,mutatingwebhookconfigurations"

// Command saves all that a plan reads of Kubernetes' own kinds. Managed fields date a change of trust anchors.
const Command = "kubectl get " + builtIn + " -A -o json --show-managed-fields > cluster.json"

// essential lists what every cluster with a mesh has, and no plan can do without.
var essential = []string{namespaceKind, podKind, deploymentKind, replicaSetKind, configMapKind, webhooksKind}

// absent returns those of the kinds of which no object was read.
func (c *collector) absent(kinds ...string) (names []string) {
	for _, key := range kinds {
		if name, _, _ := strings.Cut(key, "."); !c.kinds[key] {
			names = append(names, name)
		}
	}
	return names
}

func (c *collector) checkEssentials() error {
	lacking := c.absent(essential...)
	if len(lacking) == 0 {
		return nil
	}
	all := slices.Concat(lacking, c.absent("StatefulSet.apps", "DaemonSet.apps", budgetKind))
	text := "the dump holds no " + words.Join(lacking, len(lacking)) + ", which a plan needs"
	if rest := all[len(lacking):]; len(rest) > 0 {
		text += " (nor any " + words.Join(rest, len(rest)) + ")"
	}
	return errors.New(text + "; make a complete one with: " + Command)
}

// gaps says what cannot be judged, since a pod, its owner or its namespace was not saved.
func (c *Cluster) gaps(s *fleet.Snapshot) (gaps []string) {
	lacks := map[fleet.Kind][]string{}
	for _, pod := range s.Strays {
		if owner := cmp.Or(c.setOwners[pod.Owner.UID], pod.Owner); !pod.Terminating {
			lacks[owner.Kind] = append(lacks[owner.Kind], "pod/"+pod.Name+" in "+pod.Namespace)
		}
	}
	for _, w := range s.Workloads {
		// A control plane is judged by its Deployments' status, and people save those alone.
		ofMesh := w.Labels["app"] == "istiod" || w.Labels[fleet.LinkerdComponent] != "" || w.Template.Labels["app"] == "ztunnel"
		if c.whole.Namespaces[w.Namespace] == nil {
			lacks[namespaceKind] = append(lacks[namespaceKind], w.Describe())
		} else if len(w.Pods) == 0 && w.Status.Total > 0 && !ofMesh {
			lacks[podKind] = append(lacks[podKind], w.Describe())
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(lacks)) {
		command := Command
		if kind == fleet.Rollout {
			command = strings.Replace(Command, builtIn, builtIn+",rollouts.argoproj.io", 1)
		}
		gaps = append(gaps, fmt.Sprintf("the dump has no %s for %s, which cannot be judged; make a complete one with: %s", kind, words.Join(lacks[kind], 3), command))
	}
	return gaps
}

// doubts names the kinds that a cluster may or may not have, where their absence changes the plan.
func (c *collector) doubts(workloads []*fleet.Workload) []string {
	wanted := []string{budgetKind}
	for _, w := range workloads {
		if needs := w.Template.Needs; needs != nil && len(needs.Claims) > 0 {
			wanted = append(wanted, claimKind)
		}
		if needs := w.Template.Needs; needs != nil && len(needs.Apart) > 0 {
			wanted = append(wanted, nodeKind)
		}
	}
	if len(c.routes.Routes)+len(c.routes.Exports) > 0 {
		wanted = append(wanted, serviceKind)
	}
	slices.Sort(wanted)
	lacking := c.absent(slices.Compact(wanted)...)
	if len(lacking) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the dump holds no %s; if the cluster has any, make a complete one with: %s", words.Join(lacking, len(lacking)), Command)}
}
