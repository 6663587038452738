package fleet

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Reducer turns API objects into records. It keeps one copy of whatever records have in common, so it
// should live no longer than they do. It is safe for concurrent use.
type Reducer struct {
	mu        sync.Mutex
	deep      bool
	seed      maphash.Seed
	texts     map[string]string
	sets      map[uint64]map[string]string
	owners    map[Owner]*Owner
	proxies   map[Proxy]*Proxy
	configs   map[uint64]*Config
	bundles   map[string]*trust.Bundle
	revisions map[string]string
}

// NewReducer returns a Reducer. A deep one also keeps each proxy's Config.
func NewReducer(deep bool) *Reducer {
	return &Reducer{
		deep: deep, seed: maphash.MakeSeed(), texts: map[string]string{}, sets: map[uint64]map[string]string{},
		owners: map[Owner]*Owner{}, proxies: map[Proxy]*Proxy{}, configs: map[uint64]*Config{},
		bundles: map[string]*trust.Bundle{}, revisions: map[string]string{},
	}
}

func intern[T comparable](pool map[T]*T, value T) *T {
	shared := pool[value]
	if shared == nil {
		shared = new(value)
		pool[value] = shared
	}
	return shared
}

func (r *Reducer) text(s string) string {
	if shared, ok := r.texts[s]; ok {
		return shared
	}
	r.texts[s] = s
	return s
}

func (r *Reducer) set(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	var key uint64
	for k, v := range m {
		key += maphash.Comparable(r.seed, [2]string{k, v})
	}
	if !maps.Equal(r.sets[key], m) {
		own := make(map[string]string, len(m))
		for k, v := range m {
			own[r.text(k)] = r.text(v)
		}
		r.sets[key] = own
	}
	return r.sets[key]
}

// relevant keeps the annotations that a mesh or remesh reads; others can be large.
func (r *Reducer) relevant(annotations map[string]string) map[string]string {
	kept := map[string]string{}
	for key, value := range annotations {
		domain, _, _ := strings.Cut(key, "/")
		if strings.HasSuffix(domain, "linkerd.io") || strings.HasSuffix(domain, "istio.io") || domain == "remesh.dev" {
			kept[key] = value
		}
	}
	return r.set(kept)
}

func (r *Reducer) bundle(text string) *trust.Bundle {
	if r.bundles[text] == nil {
		r.bundles[text] = trust.ParseBundle(text)
	}
	return r.bundles[text]
}

func (r *Reducer) owner(object metav1.Object) *Owner {
	ref := metav1.GetControllerOfNoCopy(object)
	if ref == nil {
		return nil
	}
	return intern(r.owners, Owner{APIVersion: ref.APIVersion, Kind: Kind(ref.Kind), Name: ref.Name, UID: ref.UID})
}

// Owner returns an object's controller, or nil.
func (r *Reducer) Owner(object metav1.Object) *Owner {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.owner(object)
}

// Namespace reduces a namespace.
func (r *Reducer) Namespace(n *corev1.Namespace) *Namespace {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Namespace{
		Name: n.Name, Labels: r.set(n.Labels), Annotations: r.relevant(n.Annotations),
		Terminating: n.DeletionTimestamp != nil || n.Status.Phase == corev1.NamespaceTerminating,
	}
}

// ReduceBudget reduces a PodDisruptionBudget.
func ReduceBudget(b *policyv1.PodDisruptionBudget) Budget {
	budget := Budget{Namespace: b.Namespace, Name: b.Name, Selector: Selector(b.Spec.Selector)}
	if b.Status.ObservedGeneration >= b.Generation {
		budget.Allowed = int(b.Status.DisruptionsAllowed)
	}
	return budget
}

// ReduceNode reduces a node.
func ReduceNode(n *corev1.Node) Node {
	node := Node{Name: n.Name, Labels: n.Labels}
	node.Usable = !n.Spec.Unschedulable && slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	for _, taint := range n.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			node.Taints = append(node.Taints, Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
		}
	}
	return node
}

// Shareable reports whether pods on two nodes can mount the claim at once.
func Shareable(c *corev1.PersistentVolumeClaim) bool {
	return slices.Contains(c.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(c.Spec.AccessModes, corev1.ReadOnlyMany)
}

// Selector compiles a label selector. A missing or invalid one selects nothing.
func Selector(s *metav1.LabelSelector) labels.Selector {
	compiled, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return compiled
}
