package istio

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

func (s sidecar) setting(name, fallback string) string {
	return cmp.Or(s.pod.Annotations["sidecar.istio.io/"+name], fallback)
}

func (s sidecar) interceptionMode() string { return s.setting("interceptionMode", "REDIRECT") }

func (s sidecar) image() string {
	global := s.values.Global
	if name := s.setting("proxyImage", global.Proxy.Image); strings.Contains(name, "/") {
		return name
	}
	tag := global.Tag
	if variant := s.setting("proxyImageType", cmp.Or(s.settings.Image.ImageType, global.Variant)); variant != "" {
		tag = strings.TrimSuffix(strings.TrimSuffix(tag, "-distroless"), "-debug")
		if variant != "default" {
			tag += "-" + variant
		}
	}
	return global.Hub + "/" + global.Proxy.Image + ":" + tag
}

// network is the init container that sets up, or under CNI only checks, the redirection of traffic.
func (s sidecar) network() corev1.Container {
	container := corev1.Container{
		Name: "istio-validation", Image: s.image(), Resources: defaultResources(),
		Args: []string{"istio-iptables", "-p", "15001", "-z", "15006", "-u", "1337", "-m", s.interceptionMode()},
	}
	if !s.values.Pilot.CNI.Enabled {
		container.Name = "istio-init"
		container.SecurityContext = &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}}
	}
	return container
}

func (s sidecar) proxy() (corev1.Container, error) {
	role := "sidecar"
	if s.gateway() {
		role = "router"
	}
	env, err := s.env()
	if err != nil {
		return corev1.Container{}, err
	}
	resources, err := s.resources()
	return corev1.Container{
		Name: ProxyContainer, Image: s.image(), Env: env, Resources: resources,
		Args: []string{
			"proxy", role, "--domain", "$(POD_NAMESPACE).svc.cluster.local",
			"--proxyLogLevel=" + s.setting("logLevel", s.values.Global.Proxy.LogLevel),
			"--proxyComponentLogLevel=misc:error", "--log_output_level=default:info",
		},
		Ports: []corev1.ContainerPort{{Name: "http-envoy-prom", ContainerPort: 15090}},
		VolumeMounts: []corev1.VolumeMount{
			{Name: "istiod-ca-cert", MountPath: "/var/run/secrets/istio"},
			{Name: "istio-envoy", MountPath: "/etc/istio/proxy"},
			{Name: "istio-token", MountPath: "/var/run/secrets/tokens"},
		},
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(1337)), RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false)},
	}, err
}

func (s sidecar) env() ([]corev1.EnvVar, error) {
	// PROXY_CONFIG holds only what differs from the proxy's built-in defaults.
	settings := s.settings
	if settings.DiscoveryAddress == istiodAddress("istio-system", DefaultRevision) {
		settings.DiscoveryAddress = ""
	}
	proxyConfig, err := json.Marshal(settings)
	env := []corev1.EnvVar{
		{Name: "CA_ADDR", Value: istiodAddress(s.namespace, s.revision)},
		kube.FieldEnv("POD_NAME", "metadata.name"),
		kube.FieldEnv("POD_NAMESPACE", "metadata.namespace"),
		{Name: "PROXY_CONFIG", Value: string(proxyConfig) + "\n"},
		{Name: "ISTIO_META_APP_CONTAINERS", Value: strings.Join(s.appContainers(), ",")},
		{Name: "ISTIO_META_INTERCEPTION_MODE", Value: s.interceptionMode()},
	}
	// As in the real injector, a pod without a generateName counts as its own workload.
	owner := kube.Workload{Kind: "Pod", Name: s.pod.Name}
	api := "v1"
	if s.pod.GenerateName != "" && len(s.pod.OwnerReferences) > 0 {
		owner = kube.WorkloadOf(s.pod)
		api = s.pod.OwnerReferences[0].APIVersion
	}
	env = append(env,
		corev1.EnvVar{Name: "ISTIO_META_WORKLOAD_NAME", Value: owner.Name},
		corev1.EnvVar{Name: "ISTIO_META_OWNER", Value: fmt.Sprintf("kubernetes://apis/%s/namespaces/%s/%ss/%s", api, s.pod.Namespace, strings.ToLower(owner.Kind), owner.Name)},
		corev1.EnvVar{Name: "TRUST_DOMAIN", Value: s.mesh.TrustDomain},
	)
	for _, name := range slices.Sorted(maps.Keys(settings.ProxyMetadata)) {
		env = append(env, corev1.EnvVar{Name: name, Value: settings.ProxyMetadata[name]})
	}
	return env, err
}

func (s sidecar) resources() (corev1.ResourceRequirements, error) {
	if s.gateway() {
		return corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}, nil
	}
	resources := defaultResources()
	for _, setting := range []struct {
		annotation string
		list       corev1.ResourceList
		name       corev1.ResourceName
	}{
		{"proxyCPU", resources.Requests, corev1.ResourceCPU}, {"proxyMemory", resources.Requests, corev1.ResourceMemory},
		{"proxyCPULimit", resources.Limits, corev1.ResourceCPU}, {"proxyMemoryLimit", resources.Limits, corev1.ResourceMemory},
	} {
		amount, err := resource.ParseQuantity(s.setting(setting.annotation, setting.list.Name(setting.name, resource.DecimalSI).String()))
		if err != nil {
			return resources, admission.Denial(fmt.Sprintf("invalid value for annotation 'sidecar.istio.io/%s': %v", setting.annotation, err))
		}
		setting.list[setting.name] = amount
	}
	return resources, nil
}

func defaultResources() corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("1Gi")},
	}
}

func volumes() []corev1.Volume {
	roots := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: RootsName}}
	return []corev1.Volume{
		kube.EmptyDir("istio-envoy", corev1.StorageMediumMemory),
		kube.TokenVolume("istio-token", "istio-ca", 43200),
		{Name: "istiod-ca-cert", VolumeSource: corev1.VolumeSource{ConfigMap: roots}},
	}
}
