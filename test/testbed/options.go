package testbed

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/remesh-dev/remesh/test/testbed/istio"
)

// Option alters an object that is being built or edited. One that does not fit the object's kind
// panics, since that is a mistake in the test.
type Option func(runtime.Object)

// Edit makes an option of any change to one kind, as in Edit(func(d *appsv1.Deployment) {...}).
func Edit[T runtime.Object](edit func(T)) Option {
	return func(object runtime.Object) { edit(object.(T)) }
}

// Label sets a label on the object itself. An empty value removes it, here and in the next three.
func Label(key, value string) Option {
	return func(object runtime.Object) {
		meta := object.(metav1.Object)
		meta.SetLabels(with(meta.GetLabels(), key, value))
	}
}

// Annotation sets an annotation on the object itself.
func Annotation(key, value string) Option {
	return func(object runtime.Object) {
		meta := object.(metav1.Object)
		meta.SetAnnotations(with(meta.GetAnnotations(), key, value))
	}
}

// PodLabel sets a label on the pod template.
func PodLabel(key, value string) Option {
	return func(object runtime.Object) {
		meta, _ := podOf(object)
		meta.Labels = with(meta.Labels, key, value)
	}
}

// PodAnnotation sets an annotation on the pod template.
func PodAnnotation(key, value string) Option {
	return func(object runtime.Object) {
		meta, _ := podOf(object)
		meta.Annotations = with(meta.Annotations, key, value)
	}
}

// PodSpec edits the spec of the pod template.
func PodSpec(edit func(*corev1.PodSpec)) Option {
	return func(object runtime.Object) {
		_, spec := podOf(object)
		edit(spec)
	}
}

// Replicas sets the number of pods.
func Replicas(n int32) Option {
	return func(object runtime.Object) {
		switch o := object.(type) {
		case *appsv1.Deployment:
			o.Spec.Replicas = &n
		case *appsv1.StatefulSet:
			o.Spec.Replicas = &n
		case *appsv1.ReplicaSet:
			o.Spec.Replicas = &n
		default:
			panic(fmt.Sprintf("a %T has no replicas", object))
		}
	}
}

// LinkerdEnabled asks for Linkerd's proxy throughout a namespace.
func LinkerdEnabled() Option { return Annotation("linkerd.io/inject", "enabled") }

// IstioEnabled asks for the default revision's proxy throughout a namespace.
func IstioEnabled() Option { return Label("istio-injection", "enabled") }

// IstioRevision asks for the proxy of a revision or tag throughout a namespace.
func IstioRevision(revision string) Option { return Label("istio.io/rev", revision) }

// IstioGateway makes a workload an injected gateway, whose only container has the image "auto".
func IstioGateway() Option {
	return func(object runtime.Object) {
		meta, spec := podOf(object)
		meta.Labels = with(meta.Labels, "sidecar.istio.io/inject", "true")
		meta.Annotations = with(meta.Annotations, "inject.istio.io/templates", "gateway")
		spec.Containers = []corev1.Container{{Name: istio.ProxyContainer, Image: "auto"}}
	}
}

// HostNetwork puts the pods on their node's network.
func HostNetwork() Option { return PodSpec(func(spec *corev1.PodSpec) { spec.HostNetwork = true }) }

// ReadinessGate keeps the pods unready until SetGate opens that gate.
func ReadinessGate(gate corev1.PodConditionType) Option {
	return PodSpec(func(spec *corev1.PodSpec) {
		spec.ReadinessGates = append(spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: gate})
	})
}

// ClaimTemplate gives each pod of a StatefulSet a mounted ReadWriteOnce volume.
func ClaimTemplate(name string) Option {
	return Edit(func(set *appsv1.StatefulSet) {
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, *Claim("", name, corev1.ReadWriteOnce))
		app := &set.Spec.Template.Spec.Containers[0]
		app.VolumeMounts = append(app.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
	})
}

// Claim builds a PersistentVolumeClaim. The test bed provisions a volume for every claim.
func Claim(namespace, name string, mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{mode},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}
}

func podOf(object runtime.Object) (*metav1.ObjectMeta, *corev1.PodSpec) {
	var template *corev1.PodTemplateSpec
	switch o := object.(type) {
	case *corev1.Pod:
		return &o.ObjectMeta, &o.Spec
	case *appsv1.Deployment:
		template = &o.Spec.Template
	case *appsv1.StatefulSet:
		template = &o.Spec.Template
	case *appsv1.DaemonSet:
		template = &o.Spec.Template
	case *appsv1.ReplicaSet:
		template = &o.Spec.Template
	case *batchv1.Job:
		template = &o.Spec.Template
	default:
		panic(fmt.Sprintf("a %T has no pod template", object))
	}
	return &template.ObjectMeta, &template.Spec
}

func with(pairs map[string]string, key, value string) map[string]string {
	if pairs == nil {
		pairs = map[string]string{}
	}
	pairs[key] = value
	if value == "" {
		delete(pairs, key)
	}
	return pairs
}
