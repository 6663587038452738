package istio

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

const (
	// StatusAnnotation marks an injected pod.
	StatusAnnotation    = "sidecar.istio.io/status"
	overridesAnnotation = "proxy.istio.io/overrides"
)

// sidecar injects one pod.
type sidecar struct {
	config
	pod                 *corev1.Pod
	namespace, revision string
	settings            ProxySettings
	native              bool
}

// status lists what an injection added.
type status struct {
	InitContainers   []string `json:"initContainers"`
	Containers       []string `json:"containers"`
	Volumes          []string `json:"volumes"`
	ImagePullSecrets []string `json:"imagePullSecrets"`
	Revision         string   `json:"revision"`
}

// overrides keeps the pod's own istio-proxy container, so that a second injection can honour it.
type overrides struct {
	Containers     []corev1.Container `json:"containers,omitempty"`
	InitContainers []corev1.Container `json:"initContainers,omitempty"`
}

func (s sidecar) gateway() bool { return s.pod.Annotations["inject.istio.io/templates"] == "gateway" }

func (s sidecar) inject() error {
	own := s.takeOwnProxy()
	proxy, err := s.proxy()
	if err != nil {
		return err
	}
	spec := &s.pod.Spec
	added := status{Revision: s.revision}
	if own != nil {
		if err := s.override(&proxy, *own); err != nil {
			return err
		}
	}
	var first []corev1.Container
	if !s.gateway() {
		first = append(first, s.network())
	}
	if s.native && !s.gateway() {
		proxy.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		first = append(first, proxy)
	} else {
		spec.Containers = append(spec.Containers, proxy)
		added.Containers = []string{ProxyContainer}
	}
	for _, container := range first {
		added.InitContainers = append(added.InitContainers, container.Name)
	}
	for _, volume := range volumes() {
		added.Volumes = append(added.Volumes, volume.Name)
	}
	spec.InitContainers = append(first, spec.InitContainers...)
	spec.Volumes = append(volumes(), spec.Volumes...)
	return s.mark(added)
}

// takeOwnProxy removes what an earlier injection added, and returns the istio-proxy container that
// the pod's author wrote, if any.
func (s sidecar) takeOwnProxy() (own *corev1.Container) {
	spec := &s.pod.Spec
	own = kube.Container(spec, ProxyContainer).DeepCopy()
	var earlier status
	if json.Unmarshal([]byte(s.pod.Annotations[StatusAnnotation]), &earlier) == nil {
		var kept overrides
		_ = json.Unmarshal([]byte(s.pod.Annotations[overridesAnnotation]), &kept) // Usually absent.
		own = kube.Container(&corev1.PodSpec{Containers: kept.Containers, InitContainers: kept.InitContainers}, ProxyContainer)
	}
	injected := func(c corev1.Container) bool {
		return c.Name == ProxyContainer || slices.Contains(earlier.InitContainers, c.Name)
	}
	spec.InitContainers = slices.DeleteFunc(spec.InitContainers, injected)
	spec.Containers = slices.DeleteFunc(spec.Containers, injected)
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return slices.Contains(earlier.Volumes, v.Name) })
	return own
}

func (s sidecar) override(proxy *corev1.Container, own corev1.Container) error {
	if own.Image == "auto" {
		own.Image = ""
	}
	proxy.Image = cmp.Or(own.Image, proxy.Image)
	proxy.Env = append(proxy.Env, own.Env...)
	proxy.Ports = append(proxy.Ports, own.Ports...)
	proxy.VolumeMounts = append(proxy.VolumeMounts, own.VolumeMounts...)
	maps.Copy(proxy.Resources.Requests, own.Resources.Requests)
	maps.Copy(proxy.Resources.Limits, own.Resources.Limits)
	kept := overrides{Containers: []corev1.Container{own}}
	if s.native && !s.gateway() {
		kept = overrides{InitContainers: kept.Containers}
	}
	text, err := json.Marshal(kept)
	metav1.SetMetaDataAnnotation(&s.pod.ObjectMeta, overridesAnnotation, string(text))
	return err
}

func (s sidecar) mark(added status) error {
	meta := &s.pod.ObjectMeta
	text, err := json.Marshal(added)
	for key, value := range map[string]string{
		StatusAnnotation: string(text), revisionKey: s.revision,
		"prometheus.io/path": "/stats/prometheus", "prometheus.io/port": "15020", "prometheus.io/scrape": "true",
	} {
		metav1.SetMetaDataAnnotation(meta, key, value)
	}
	if s.values.Pilot.CNI.Enabled && !s.gateway() {
		// The node agent reads from these what istio-init takes as arguments.
		for key, fallback := range map[string]string{
			"sidecar.istio.io/interceptionMode":                "REDIRECT",
			"traffic.sidecar.istio.io/excludeInboundPorts":     "15020",
			"traffic.sidecar.istio.io/includeInboundPorts":     "*",
			"traffic.sidecar.istio.io/includeOutboundIPRanges": "*",
		} {
			metav1.SetMetaDataAnnotation(meta, key, cmp.Or(meta.Annotations[key], fallback))
		}
	}
	name := cmp.Or(meta.Labels["app.kubernetes.io/name"], meta.Labels["app"], kube.WorkloadOf(s.pod).Name)
	metav1.SetMetaDataLabel(meta, "service.istio.io/canonical-name", strings.TrimRight(name[:min(len(name), 63)], "-."))
	metav1.SetMetaDataLabel(meta, "service.istio.io/canonical-revision", cmp.Or(meta.Labels["version"], "latest"))
	if apps := s.appContainers(); !s.gateway() && len(apps) > 0 {
		metav1.SetMetaDataLabel(meta, "security.istio.io/tlsMode", "istio")
		metav1.SetMetaDataAnnotation(meta, "kubectl.kubernetes.io/default-container", apps[0])
		metav1.SetMetaDataAnnotation(meta, "kubectl.kubernetes.io/default-logs-container", apps[0])
	}
	return err
}

func (s sidecar) appContainers() []string {
	var names []string
	for _, container := range s.pod.Spec.Containers {
		if container.Name != ProxyContainer {
			names = append(names, container.Name)
		}
	}
	return names
}
