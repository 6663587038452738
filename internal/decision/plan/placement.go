package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// stalls says what a surge pod would wait for in vain, or returns "". What could not be read counts against it.
func stalls(w *fleet.Workload, placement fleet.Placement) string {
	needs := w.Template.Needs
	for _, claim := range needs.Claims {
		if !placement.Shareable[fleet.ObjectName{Namespace: w.Namespace, Name: claim}] {
			return fmt.Sprintf("needs its volume %s, which two nodes cannot mount at once", claim)
		}
	}
	if needs.HostPort != 0 {
		return fmt.Sprintf("needs its host port %d", needs.HostPort)
	}
	if len(needs.Apart) > 0 && !hasFreeNode(w, placement.Nodes) {
		return "has no free node under its hard anti-affinity"
	}
	return ""
}

func hasFreeNode(w *fleet.Workload, nodes []fleet.Node) bool {
	needs := w.Template.Needs
	taken := map[[2]string]bool{}
	for _, node := range nodes {
		if slices.ContainsFunc(w.Pods, func(p *fleet.Pod) bool { return p.Node == node.Name }) {
			for _, key := range needs.Apart {
				taken[[2]string{key, node.Labels[key]}] = node.Labels[key] != ""
			}
		}
	}
	return slices.ContainsFunc(nodes, func(node fleet.Node) bool {
		return admits(node, needs) && !slices.ContainsFunc(needs.Apart, func(key string) bool { return taken[[2]string{key, node.Labels[key]}] })
	})
}

func admits(node fleet.Node, needs *fleet.Needs) bool {
	repels := func(taint fleet.Taint) bool {
		return !slices.ContainsFunc(needs.Tolerations, func(t corev1.Toleration) bool { return tolerates(t, taint) })
	}
	selects := func(s labels.Selector) bool { return s.Matches(labels.Set(node.Labels)) }
	return node.Usable && slices.ContainsFunc(needs.Nodes, selects) && !slices.ContainsFunc(node.Taints, repels)
}

func tolerates(t corev1.Toleration, taint fleet.Taint) bool {
	return (t.Key == "" || t.Key == taint.Key) && (t.Effect == "" || string(t.Effect) == taint.Effect) &&
		(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
}
