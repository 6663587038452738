package linkerd

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

const opaquePorts = "config.linkerd.io/opaque-ports"

func (m *Mesh) admit(ctx context.Context, request admission.Request) error {
	pod := request.Pod
	config, err := m.mount(ctx)
	if err != nil {
		return err
	}
	namespace, err := m.client.CoreV1().Namespaces().Get(ctx, pod.Namespace, metav1.GetOptions{})
	if err != nil {
		return err
	}
	inject := asked(pod, namespace) && injectable(&pod.Spec, config.values)
	// The real injector does this for every pod. Doing it for dry runs alone leaves no doubt about
	// where an event came from.
	if request.DryRun {
		if err := m.recordEvent(ctx, pod, inject); err != nil {
			return err
		}
	}
	if !inject {
		inherit(pod, namespace, func(key string) bool { return key == opaquePorts })
		return nil
	}
	inherit(pod, namespace, func(key string) bool {
		return key == injectAnnotation || strings.HasPrefix(key, "config.linkerd.io/") || strings.HasPrefix(key, "config.alpha.linkerd.io/")
	})
	return m.addProxy(pod, config)
}

func asked(pod *corev1.Pod, namespace *corev1.Namespace) bool {
	own := pod.Annotations[injectAnnotation]
	inherited := namespace.Annotations[injectAnnotation]
	known := []string{"", "enabled", "ingress", "disabled"}
	if !slices.Contains(known, own) || !slices.Contains(known, inherited) {
		return false
	}
	mode := cmp.Or(own, inherited)
	return mode == "enabled" || mode == "ingress"
}

func injectable(spec *corev1.PodSpec, values Values) bool {
	all := slices.Concat(spec.InitContainers, spec.Containers)
	if spec.HostNetwork || slices.ContainsFunc(all, belongsToAMesh) {
		return false
	}
	return values.Identity.ServiceAccountTokenProjection || slices.ContainsFunc(all, mountsToken)
}

func belongsToAMesh(container corev1.Container) bool {
	images := []string{"cr.l5d.io/linkerd/proxy:", "cr.l5d.io/linkerd/proxy-init:", "gcr.io/istio-release/proxyv2:", "gcr.io/istio-release/proxy_init:"}
	return slices.Contains([]string{ProxyContainer, "linkerd-init", "istio-proxy", "istio-init"}, container.Name) ||
		slices.ContainsFunc(images, func(image string) bool { return strings.HasPrefix(container.Image, image) })
}

func mountsToken(container corev1.Container) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool {
		return mount.MountPath == "/var/run/secrets/kubernetes.io/serviceaccount"
	})
}

func inherit(pod *corev1.Pod, namespace *corev1.Namespace, wanted func(key string) bool) {
	for key, value := range namespace.Annotations {
		if wanted(key) && pod.Annotations[key] == "" {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value)
		}
	}
}

// recordEvent repeats the real injector's side effect. That one looks up a pod without an owner by
// name; given no name it finds them all, and takes the first.
func (m *Mesh) recordEvent(ctx context.Context, pod *corev1.Pod, injected bool) error {
	subject := kube.WorkloadOf(pod)
	if subject.Kind == "Pod" {
		if pod.Name != "" {
			return nil
		}
		others, err := m.client.CoreV1().Pods(pod.Namespace).List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil || len(others.Items) == 0 {
			return err
		}
		subject.Name = others.Items[0].Name
	}
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: subject.Name + "."},
		InvolvedObject: corev1.ObjectReference{Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name},
		Source:         corev1.EventSource{Component: "linkerd-proxy-injector"},
		Type:           corev1.EventTypeNormal, Reason: "InjectionSkipped", Message: "Linkerd sidecar proxy injection skipped",
		Count: 1, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	}
	if injected {
		event.Reason = "Injected"
		event.Message = "Linkerd sidecar proxy injected"
	}
	_, err := m.client.CoreV1().Events(pod.Namespace).Create(ctx, event, metav1.CreateOptions{})
	return err
}
