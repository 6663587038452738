// Package fleet holds plain records of what is in a cluster, and reduces API objects to them.
// Records share their maps and pointers, so nothing may change one after it is made.
package fleet

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/words"
)

// Mesh names a service mesh.
type Mesh string

// The meshes that remesh knows.
const (
	Linkerd Mesh = "linkerd"
	Istio   Mesh = "istio"
)

// Kind is the kind of a workload.
type Kind string

// The kinds that remesh treats by name. Any other is the kind of a pod's unknown controller.
const (
	Deployment  Kind = "Deployment"
	StatefulSet Kind = "StatefulSet"
	DaemonSet   Kind = "DaemonSet"
	ReplicaSet  Kind = "ReplicaSet"
	Rollout     Kind = "Rollout"
	Job         Kind = "Job"
	BarePod     Kind = "Pod"
)

// Ref names a workload.
type Ref struct {
	Namespace string `json:"namespace"`
	Kind      Kind   `json:"kind"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return fmt.Sprintf("%s/%s/%s", r.Namespace, r.Kind, r.Name) }

// Names lists the first few workloads, and counts the rest.
func Names(refs []Ref) string {
	return words.Join(lo.Map(refs, func(ref Ref, _ int) string { return ref.Describe() }), 3)
}

// Kubectl gives the arguments that name the workload in a command.
func (r Ref) Kubectl() string {
	return fmt.Sprintf("%s/%s -n %s", strings.ToLower(string(r.Kind)), r.Name, r.Namespace)
}

// Describe names the workload for a person. String is for programs.
func (r Ref) Describe() string { return words.Workload(r.String()) }

// Compare orders workloads by namespace, name and kind.
func (r Ref) Compare(o Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, o.Namespace), cmp.Compare(r.Name, o.Name), cmp.Compare(r.Kind, o.Kind))
}

// Owner is an object's controller.
type Owner struct {
	APIVersion string
	Kind       Kind
	Name       string
	UID        types.UID
}

// Namespace is a namespace.
type Namespace struct {
	Name                string
	Labels, Annotations map[string]string
	Terminating         bool
}

// Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	Selector        labels.Selector
	// Allowed is zero while the budget's status trails its spec.
	Allowed int
}

// Node is what deciding on a surge pod's place needs of a node.
type Node struct {
	Name   string
	Labels map[string]string
	// Taints holds those that keep new pods away.
	Taints []Taint
	Usable bool
}

// Taint is a node's taint.
type Taint struct {
	Key, Value, Effect string
}

// ObjectName names an object in a namespace.
type ObjectName struct {
	Namespace, Name string
}

func (n ObjectName) String() string { return n.Namespace + "/" + n.Name }

// Placement is what the will-stall guard reads. It is fetched only when a stale workload needs it.
type Placement struct {
	// Nodes is nil when they could not be read.
	Nodes []Node
	// Shareable holds the claims that pods on two nodes can mount at once.
	Shareable map[ObjectName]bool
}

// Snapshot is one reading of the cluster, with each pod joined to its workload.
type Snapshot struct {
	Namespaces map[string]*Namespace
	Workloads  []*Workload
	// Strays are pods whose owner was not listed, because it is being created or deleted.
	Strays  []*Pod
	Budgets []Budget
	// Whole is set when every namespace was read.
	Whole bool
	// Forbidden lists the namespaces that should have been read and could not be.
	Forbidden []string
	// Gaps says what could not be read. A snapshot with any never shows a cluster that has converged.
	Gaps []string
}
