package fleet

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Template is what the injectors' rules and the guards read of a pod template.
type Template struct {
	Labels, Annotations map[string]string
	Stamp               string
	HostNetwork         bool
	// NoToken is automountServiceAccountToken: false.
	NoToken    bool
	Containers []Container
	// Anchors are those of a Linkerd proxy that is written into the template.
	Anchors *trust.Bundle
	// Needs is nil for a pod that can run beside its predecessor anywhere.
	Needs *Needs
}

// Container is one container of a template.
type Container struct {
	Name, Image string
	Init        bool
	PullAlways  bool
}

// Container returns the container of that name, or nil.
func (t *Template) Container(name string) *Container {
	if i := slices.IndexFunc(t.Containers, func(c Container) bool { return c.Name == name }); i >= 0 {
		return &t.Containers[i]
	}
	return nil
}

// Needs is what a new pod could have to wait for its predecessor to give up.
type Needs struct {
	Claims   []string
	HostPort int32
	// Apart holds the topology keys within which hard anti-affinity admits one of the workload's pods.
	Apart []string
	// Nodes holds alternatives, one of which a node must match. It is kept only with Apart, as is Tolerations.
	Nodes       []labels.Selector
	Tolerations []corev1.Toleration
}

func (r *Reducer) template(meta *metav1.ObjectMeta, spec *corev1.PodSpec) Template {
	t := Template{
		Labels: r.set(meta.Labels), Annotations: r.relevant(meta.Annotations), Stamp: meta.Annotations[StampAnnotation],
		HostNetwork: spec.HostNetwork, NoToken: spec.AutomountServiceAccountToken != nil && !*spec.AutomountServiceAccountToken,
		Needs: needs(meta, spec),
	}
	for i, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for j := range list {
			c := &list[j]
			t.Containers = append(t.Containers, Container{
				Name: r.text(c.Name), Image: r.text(c.Image), Init: i == 0, PullAlways: c.ImagePullPolicy == corev1.PullAlways,
			})
			if text := env(c, linkerdAnchorsEnv); text != "" && c.Name == ProxyName(Linkerd) {
				t.Anchors = r.bundle(text)
			}
		}
	}
	return t
}

func needs(meta *metav1.ObjectMeta, spec *corev1.PodSpec) *Needs {
	n := Needs{Apart: apart(meta, spec.Affinity)}
	for _, volume := range spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			n.Claims = append(n.Claims, claim.ClaimName)
		}
	}
	for _, c := range spec.Containers {
		for _, port := range c.Ports {
			if spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			n.HostPort = max(n.HostPort, port.HostPort)
		}
	}
	if len(n.Apart) > 0 {
		n.Nodes = nodeSelectors(spec)
		n.Tolerations = spec.Tolerations
	}
	if len(n.Claims)+len(n.Apart) == 0 && n.HostPort == 0 {
		return nil
	}
	return &n
}

func apart(meta *metav1.ObjectMeta, affinity *corev1.Affinity) (keys []string) {
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return nil
	}
	for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		// With the template's hash among matchLabelKeys, a term keeps apart only pods of one revision.
		perRevision := slices.ContainsFunc(term.MatchLabelKeys, func(key string) bool { return strings.HasSuffix(key, "-hash") })
		if !perRevision && Selector(term.LabelSelector).Matches(labels.Set(meta.Labels)) {
			keys = append(keys, term.TopologyKey)
		}
	}
	return keys
}

var nodeOperators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn,
	corev1.NodeSelectorOpExists: selection.Exists, corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

// nodeSelectors leaves out a term that it cannot evaluate, so doubt finds no free node.
func nodeSelectors(spec *corev1.PodSpec) (alternatives []labels.Selector) {
	base := labels.SelectorFromSet(spec.NodeSelector)
	affinity := spec.Affinity.NodeAffinity
	if affinity == nil || affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return []labels.Selector{base}
	}
	for _, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		selector := base
		usable := len(term.MatchFields) == 0
		for _, e := range term.MatchExpressions {
			requirement, err := labels.NewRequirement(e.Key, nodeOperators[e.Operator], e.Values)
			usable = usable && err == nil
			if usable {
				selector = selector.Add(*requirement)
			}
		}
		if usable {
			alternatives = append(alternatives, selector)
		}
	}
	return alternatives
}

// standIn makes a workload from a pod's own spec, less what an injector added.
func (r *Reducer) standIn(p *corev1.Pod, pod *Pod) *Workload {
	w := &Workload{
		Ref: Ref{Namespace: pod.Namespace, Kind: BarePod, Name: p.Name}, UID: p.UID, StandIn: true,
		Labels: pod.Labels, Annotations: r.relevant(p.Annotations),
	}
	if pod.Owner != nil && pod.Owner.Kind != "Node" {
		w.Kind = pod.Owner.Kind
		w.Name = pod.Owner.Name
		w.UID = pod.Owner.UID
	}
	meta := metav1.ObjectMeta{Labels: p.Labels, Annotations: lo.OmitByKeys(w.Annotations, []string{IstioStatus})}
	w.Template = r.template(&meta, &p.Spec)
	if pod.Proxy != nil {
		w.Template.Containers = slices.DeleteFunc(w.Template.Containers, func(c Container) bool {
			return c.Name == ProxyName(pod.Proxy.Mesh) || slices.Contains(helpers[pod.Proxy.Mesh], c.Name)
		})
	}
	return w
}
