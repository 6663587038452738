package linkerd

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// sidecar renders the proxy for one pod, whose annotations already include the namespace's.
type sidecar struct {
	mounted
	pod          *corev1.Pod
	controlPlane string
}

func (m *Mesh) addProxy(pod *corev1.Pod, config mounted) error {
	s := sidecar{config, pod, m.Namespace}
	proxy, err := s.proxy()
	if err != nil {
		return err
	}
	added := []corev1.Container{s.network()}
	if s.setting("proxy-enable-native-sidecar", strconv.FormatBool(s.values.Proxy.NativeSidecar)) == "true" {
		proxy.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		added = append(added, proxy)
	} else {
		pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, proxy)
	}
	pod.Spec.InitContainers = append(added, pod.Spec.InitContainers...)
	pod.Spec.Volumes = append(pod.Spec.Volumes, s.volumes()...)
	s.mark()
	return nil
}

func (s sidecar) setting(name, fallback string) string {
	return cmp.Or(s.pod.Annotations["config.linkerd.io/"+name], fallback)
}

func (s sidecar) version() string {
	return s.setting("proxy-version", cmp.Or(s.values.Proxy.Image.Version, s.values.LinkerdVersion))
}

func (s sidecar) image() string {
	return s.setting("proxy-image", s.values.Proxy.Image.Name) + ":" + s.version()
}

func (s sidecar) mark() {
	meta := &s.pod.ObjectMeta
	metav1.SetMetaDataAnnotation(meta, createdBy, "linkerd/proxy-injector "+s.values.LinkerdVersion)
	metav1.SetMetaDataAnnotation(meta, "linkerd.io/proxy-version", s.version())
	metav1.SetMetaDataAnnotation(meta, "linkerd.io/trust-root-sha256", digest(s.bundle))
	metav1.SetMetaDataLabel(meta, controlPlaneLabel, s.controlPlane)
	metav1.SetMetaDataLabel(meta, "linkerd.io/workload-ns", s.pod.Namespace)
	if owner := kube.WorkloadOf(s.pod); slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"}, owner.Kind) {
		metav1.SetMetaDataLabel(meta, "linkerd.io/proxy-"+strings.ToLower(owner.Kind), owner.Name)
	}
}

// network is the init container that sets up, or under CNI only checks, the redirection of traffic.
func (s sidecar) network() corev1.Container {
	if s.values.CNIEnabled {
		return corev1.Container{Name: "linkerd-network-validator", Image: s.image(), ImagePullPolicy: corev1.PullIfNotPresent}
	}
	return corev1.Container{
		Name: "linkerd-init", Image: s.image(), ImagePullPolicy: corev1.PullIfNotPresent,
		Args: []string{
			"--inbound-ports-to-ignore", "4190,4191," + s.setting("skip-inbound-ports", "4567,4568"),
			"--outbound-ports-to-ignore", s.setting("skip-outbound-ports", "4567,4568"),
		},
		VolumeMounts:    []corev1.VolumeMount{{Name: "linkerd-proxy-init-xtables-lock", MountPath: "/run"}},
		SecurityContext: &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}},
	}
}

func (s sidecar) volumes() []corev1.Volume {
	var volumes []corev1.Volume
	if !s.values.CNIEnabled {
		volumes = append(volumes, kube.EmptyDir("linkerd-proxy-init-xtables-lock", ""))
	}
	volumes = append(volumes, kube.EmptyDir("linkerd-identity-end-entity", corev1.StorageMediumMemory))
	if s.values.Identity.ServiceAccountTokenProjection {
		volumes = append(volumes, kube.TokenVolume("linkerd-identity-token", "identity.l5d.io", 86400))
	}
	return volumes
}

func (s sidecar) proxy() (corev1.Container, error) {
	admin, err := strconv.ParseInt(s.setting("admin-port", fmt.Sprint(s.values.Proxy.Ports.Admin)), 10, 32)
	if err != nil {
		return corev1.Container{}, admission.Denial("invalid admin port: " + err.Error())
	}
	proxy := corev1.Container{
		Name: ProxyContainer, Image: s.image(), ImagePullPolicy: corev1.PullIfNotPresent,
		Ports: []corev1.ContainerPort{
			{Name: "linkerd-proxy", ContainerPort: s.values.Proxy.Ports.Inbound},
			{Name: "linkerd-admin", ContainerPort: int32(admin)},
		},
		Env:             s.env(admin),
		Resources:       s.resources(),
		VolumeMounts:    []corev1.VolumeMount{{Name: "linkerd-identity-end-entity", MountPath: "/var/run/linkerd/identity/end-entity"}},
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(2102)), RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false)},
	}
	if s.values.Identity.ServiceAccountTokenProjection {
		proxy.VolumeMounts = append(proxy.VolumeMounts, corev1.VolumeMount{Name: "linkerd-identity-token", MountPath: "/var/run/secrets/tokens"})
	}
	return proxy, nil
}

func (s sidecar) env(adminPort int64) []corev1.EnvVar {
	defaults := s.values.Proxy
	domain := s.values.IdentityTrustDomain
	env := []corev1.EnvVar{
		kube.FieldEnv("_pod_name", "metadata.name"),
		kube.FieldEnv("_pod_ns", "metadata.namespace"),
		{Name: "LINKERD2_PROXY_LOG", Value: s.setting("proxy-log-level", defaults.LogLevel) + ",[{headers}]=off,[{request}]=off"},
		{Name: "LINKERD2_PROXY_LOG_FORMAT", Value: s.setting("proxy-log-format", defaults.LogFormat)},
		{Name: "LINKERD2_PROXY_INBOUND_DEFAULT_POLICY", Value: s.setting("default-inbound-policy", defaults.DefaultInboundPolicy)},
		{Name: "LINKERD2_PROXY_ADMIN_LISTEN_ADDR", Value: fmt.Sprintf("0.0.0.0:%d", adminPort)},
		{Name: "LINKERD2_PROXY_INBOUND_PORTS_DISABLE_PROTOCOL_DETECTION", Value: s.setting("opaque-ports", defaults.OpaquePorts)},
		kube.FieldEnv("_pod_sa", "spec.serviceAccountName"),
		{Name: "_l5d_ns", Value: s.controlPlane},
		{Name: "_l5d_trustdomain", Value: domain},
		{Name: anchorsVariable, Value: withNewline(s.bundle)},
		{Name: "LINKERD2_PROXY_IDENTITY_LOCAL_NAME", Value: "$(_pod_sa).$(_pod_ns).serviceaccount.identity." + s.controlPlane + "." + domain},
	}
	if s.pod.Annotations[injectAnnotation] == "ingress" {
		env = append(env, corev1.EnvVar{Name: "LINKERD2_PROXY_INGRESS_MODE", Value: "true"})
	}
	return env
}

func (s sidecar) resources() corev1.ResourceRequirements {
	list := func(kind, cpu, memory string) corev1.ResourceList {
		amounts := corev1.ResourceList{}
		for name, fallback := range map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory} {
			// An empty or invalid amount sets nothing.
			if amount, err := resource.ParseQuantity(s.setting(fmt.Sprintf("proxy-%s-%s", name, kind), fallback)); err == nil {
				amounts[name] = amount
			}
		}
		return amounts
	}
	defaults := s.values.Proxy.Resources
	return corev1.ResourceRequirements{
		Requests: list("request", defaults.CPU.Request, defaults.Memory.Request),
		Limits:   list("limit", defaults.CPU.Limit, defaults.Memory.Limit),
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
