package seed

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

const podsPerNode = 30

// pod is the nth of the cluster. What remesh reads of it is as Linkerd writes it; the rest is filler of
// the same form and size.
func (m Mesh) pod(set *appsv1.ReplicaSet, n int) *corev1.Pod {
	labels := maps.Clone(set.Labels)
	labels["linkerd.io/control-plane-ns"] = "linkerd"
	labels["linkerd.io/workload-ns"] = set.Namespace
	labels["linkerd.io/proxy-deployment"] = labels["app"]
	p := &corev1.Pod{ObjectMeta: meta(set.Namespace, fmt.Sprintf("%s-%s%d", set.Name, rand.String(4), n%replicas), labels), Spec: *set.Spec.Template.Spec.DeepCopy()}
	p.GenerateName = set.Name + "-"
	p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	p.Annotations = map[string]string{
		"linkerd.io/inject": "enabled", "linkerd.io/created-by": "linkerd/proxy-injector " + m.Version,
		"linkerd.io/proxy-version": m.Version, "linkerd.io/trust-root-sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(m.Anchors))),
	}
	p.Spec.InitContainers = []corev1.Container{m.network(), m.proxy()}
	p.Spec.Volumes = []corev1.Volume{
		kube.EmptyDir("linkerd-network-lock", ""), kube.EmptyDir("linkerd-identity-keys", corev1.StorageMediumMemory),
		kube.TokenVolume("linkerd-identity-token", "identity.l5d.io", 86400),
	}
	admit(&p.Spec)
	p.Spec.NodeName = fmt.Sprintf("node-%d", n/podsPerNode)
	run(p, fmt.Sprintf("127.%d.%d.%d", 100+n>>16, n>>8&255, n&255))
	return p
}

func (m Mesh) sidecar(name string, volumes ...string) corev1.Container {
	c := container(name, "cr.l5d.io/linkerd/proxy:"+m.Version)
	c.SecurityContext = &corev1.SecurityContext{
		RunAsUser: new(int64(2102)), RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	for _, volume := range volumes {
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/var/run/" + volume})
	}
	return c
}

func (m Mesh) network() corev1.Container {
	c := m.sidecar("linkerd-init", "linkerd-network-lock")
	c.SecurityContext.Capabilities = &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}
	for i := range 16 {
		c.Args = append(c.Args, fmt.Sprintf("--argument-%04d", i))
	}
	return c
}

func (m Mesh) proxy() corev1.Container {
	c := m.sidecar("linkerd-proxy", "linkerd-identity-keys", "linkerd-identity-token")
	c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	c.Ports = []corev1.ContainerPort{
		{Name: "linkerd-proxy", ContainerPort: 4143, Protocol: corev1.ProtocolTCP}, {Name: "linkerd-admin", ContainerPort: 4191, Protocol: corev1.ProtocolTCP},
	}
	probe := &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(4191), Scheme: corev1.URISchemeHTTP}},
		InitialDelaySeconds: 2, TimeoutSeconds: 1, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3,
	}
	c.LivenessProbe = probe
	c.ReadinessProbe = probe
	c.StartupProbe = probe
	for i := range 5 {
		c.Env = append(c.Env, kube.FieldEnv(fmt.Sprint("_pod_field", i), "metadata.name"))
	}
	for i := range 44 {
		c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprintf("LINKERD2_PROXY_FILLER_FOR_A_SETTING_%02d", i), Value: strings.Repeat("v", 1+i*7%50)})
	}
	c.Env = append(c.Env, kube.FieldEnv("_pod_ns", "metadata.namespace"), kube.FieldEnv("_pod_sa", "spec.serviceAccountName"),
		corev1.EnvVar{Name: "LINKERD2_PROXY_IDENTITY_TRUST_ANCHORS", Value: m.Anchors},
		corev1.EnvVar{Name: "LINKERD2_PROXY_IDENTITY_LOCAL_NAME", Value: "$(_pod_sa).$(_pod_ns).serviceaccount.identity.linkerd.cluster.local"})
	return c
}

// admit adds what the API server's own admission does.
func admit(spec *corev1.PodSpec) {
	spec.ServiceAccountName = "default"
	spec.DeprecatedServiceAccount = "default"
	spec.Priority = new(int32(0))
	spec.EnableServiceLinks = new(true)
	spec.PreemptionPolicy = new(corev1.PreemptLowerPriority)
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		spec.Tolerations = append(spec.Tolerations,
			corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))})
	}
	access := kube.TokenVolume("kube-api-access-"+rand.String(5), "", 3607)
	access.Projected.Sources = append(access.Projected.Sources,
		corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}, Items: []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
		}},
		corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
		}}})
	spec.Volumes = append(spec.Volumes, access)
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			list[i].VolumeMounts = append(list[i].VolumeMounts,
				corev1.VolumeMount{Name: access.Name, ReadOnly: true, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"})
		}
	}
}

// run gives the status of a pod that is Ready.
func run(p *corev1.Pod, ip string) {
	since := p.CreationTimestamp
	p.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: ip, PodIPs: []corev1.PodIP{{IP: ip}}, StartTime: &since, QOSClass: corev1.PodQOSBestEffort}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: since})
	}
	var statuses []corev1.ContainerStatus
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		statuses = append(statuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, ImageID: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(c.Image))), ContainerID: "containerd://" + rand.String(64),
			Ready: true, Started: new(true), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}},
		})
	}
	statuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: since, FinishedAt: since}}
	p.Status.InitContainerStatuses = statuses[:2]
	p.Status.ContainerStatuses = statuses[2:]
}
