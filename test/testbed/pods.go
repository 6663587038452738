package testbed

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// Behavior is how pods depart from starting and stopping at once.
type Behavior = kubelet.Behavior

// WholePod, as Behavior.Unready, means every container.
const WholePod = kubelet.WholePod

// Filter chooses pods.
type Filter = func(*corev1.Pod) bool

// In chooses the pods of a namespace or, if any are named, of those workloads in it.
func In(namespace string, workloads ...string) Filter {
	return func(pod *corev1.Pod) bool {
		return pod.Namespace == namespace && (len(workloads) == 0 || slices.Contains(workloads, kube.WorkloadOf(pod).Name))
	}
}

// WithProxy chooses the pods whose proxy has that image tag, except Linkerd's control plane, so that
// an upgrade to a broken proxy still rolls out.
func WithProxy(tag string) Filter {
	return func(pod *corev1.Pod) bool {
		return ProxyTag(pod) == tag && pod.Labels["linkerd.io/control-plane-component"] == ""
	}
}

// All chooses the pods that pass every filter; with none, every pod.
func All(filters ...Filter) Filter {
	return func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(filters, func(filter Filter) bool { return !filter(pod) })
	}
}

// Proxy returns a pod's Linkerd or Istio proxy container, or nil.
func Proxy(pod *corev1.Pod) *corev1.Container {
	return cmp.Or(kube.Container(&pod.Spec, linkerd.ProxyContainer), kube.Container(&pod.Spec, istio.ProxyContainer))
}

// ProxyTag returns the tag of the proxy's image, with its digest if it has one. It is empty for a
// pod without a proxy.
func ProxyTag(pod *corev1.Pod) string {
	proxy := Proxy(pod)
	if proxy == nil {
		return ""
	}
	_, tag, _ := strings.Cut(proxy.Image[strings.LastIndex(proxy.Image, "/")+1:], ":")
	return tag
}

// Pods returns the pods of the workloads with that name, terminating ones too, sorted by name.
func (c *Cluster) Pods(ctx context.Context, namespace, workload string) ([]*corev1.Pod, error) {
	list, err := c.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		if pod := &list.Items[i]; kube.WorkloadOf(pod).Name == workload {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}
