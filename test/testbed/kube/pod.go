package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload names what a pod belongs to.
type Workload struct {
	Kind, Namespace, Name string
}

// WorkloadOf names a pod's workload from the pod alone: a ReplicaSet whose name ends in the pod's
// template hash belongs to a Deployment or a Rollout. A bare pod is its own workload.
func WorkloadOf(pod *corev1.Pod) Workload {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return Workload{"Pod", pod.Namespace, pod.Name}
	}
	if owner.Kind == "ReplicaSet" {
		if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"]); ok {
			return Workload{"Deployment", pod.Namespace, name}
		}
		if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels["rollouts-pod-template-hash"]); ok {
			return Workload{"Rollout", pod.Namespace, name}
		}
	}
	return Workload{owner.Kind, pod.Namespace, owner.Name}
}

// Container finds a container or an init container by name, or returns nil.
func Container(spec *corev1.PodSpec, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if containers[i].Name == name {
				return &containers[i]
			}
		}
	}
	return nil
}

// Env returns the literal value of a container's variable.
func Env(container *corev1.Container, name string) string {
	for _, variable := range container.Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

// FieldEnv is a variable that takes its value from a field of the pod.
func FieldEnv(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

// EmptyDir is a scratch volume.
func EmptyDir(name string, medium corev1.StorageMedium) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}}
}

// TokenVolume projects a service-account token for an audience.
func TokenVolume(name, audience string, seconds int64) corev1.Volume {
	token := &corev1.ServiceAccountTokenProjection{Audience: audience, ExpirationSeconds: &seconds, Path: name}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}}
}

// Condition returns a pod's condition of that type, or a zero one.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// Ready reports whether a pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Finished reports whether a pod has succeeded or failed for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
