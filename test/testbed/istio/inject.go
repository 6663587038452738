package istio

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/remesh-dev/remesh/test/testbed/admission"
)

var systemNamespaces = []string{"kube-system", "kube-public", "kube-node-lease", "local-path-storage"}

func (m *Mesh) admit(ctx context.Context, request admission.Request) error {
	pod := request.Pod
	c, err := m.load(ctx, request.Endpoint)
	if err != nil || !wanted(pod, c.injector) {
		return err
	}
	s := sidecar{config: c, pod: pod, namespace: m.Namespace, revision: request.Endpoint}
	if mode := s.interceptionMode(); !slices.Contains([]string{"REDIRECT", "TPROXY", "NONE"}, mode) {
		return admission.Denial(fmt.Sprintf("invalid value '%s' for annotation 'sidecar.istio.io/interceptionMode'", mode))
	}
	s.settings, err = m.settings(ctx, pod, c.mesh)
	if err != nil {
		return err
	}
	s.native, err = m.native(ctx, pod)
	if err != nil {
		return err
	}
	return s.inject()
}

// wanted is istiod's own decision, made after the webhook's selectors have matched.
func wanted(pod *corev1.Pod, injector InjectorConfig) bool {
	if pod.Spec.HostNetwork || slices.Contains(systemNamespaces, pod.Namespace) {
		return false
	}
	choice, labelled := pod.Labels[injectKey]
	if !labelled {
		choice = pod.Annotations[injectKey]
	}
	switch {
	case choice == "true" || choice == "false":
		return choice == "true"
	case selects(injector.NeverInjectSelector, pod):
		return false
	default:
		return selects(injector.AlwaysInjectSelector, pod) || injector.Policy == "enabled"
	}
}

func selects(selectors []metav1.LabelSelector, pod *corev1.Pod) bool {
	return slices.ContainsFunc(selectors, func(s metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&s)
		return err == nil && !selector.Empty() && selector.Matches(labels.Set(pod.Labels))
	})
}

// native reports whether the proxy goes among the init containers: by annotation, or else if every
// node that the pod could land on is new enough.
func (m *Mesh) native(ctx context.Context, pod *corev1.Pod) (bool, error) {
	if choice := pod.Annotations["sidecar.istio.io/nativeSidecar"]; choice == "true" || choice == "false" {
		return choice == "true", nil
	}
	nodes, err := m.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	for _, node := range nodes.Items {
		kubelet, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion)
		tooOld := err == nil && kubelet.LessThan(version.MajorMinor(1, 33))
		if tooOld && (pod.Spec.NodeName == "" || pod.Spec.NodeName == node.Name) {
			return false, nil
		}
	}
	return true, nil
}
