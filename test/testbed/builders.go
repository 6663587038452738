package testbed

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AppContainer is the name of the one container that the builders give a pod.
const AppContainer = "app"

// Namespace builds a namespace.
func Namespace(name string, options ...Option) *corev1.Namespace {
	return build(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, options)
}

// Deployment builds a Deployment of one replica. Like every workload built here, it and its pods
// have the label app=<name>.
func Deployment(namespace, name string, options ...Option) *appsv1.Deployment {
	return build(&appsv1.Deployment{
		ObjectMeta: objectMeta(namespace, name),
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(1)), Selector: selector(name), Template: template(name)},
	}, options)
}

// StatefulSet builds a StatefulSet of two replicas, the fewest that restart without downtime.
func StatefulSet(namespace, name string, options ...Option) *appsv1.StatefulSet {
	return build(&appsv1.StatefulSet{
		ObjectMeta: objectMeta(namespace, name),
		Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(2)), Selector: selector(name), Template: template(name), ServiceName: name},
	}, options)
}

// DaemonSet builds a DaemonSet for every node.
func DaemonSet(namespace, name string, options ...Option) *appsv1.DaemonSet {
	return build(&appsv1.DaemonSet{
		ObjectMeta: objectMeta(namespace, name),
		Spec:       appsv1.DaemonSetSpec{Selector: selector(name), Template: template(name)},
	}, options)
}

// ReplicaSet builds a ReplicaSet of one replica that no Deployment owns.
func ReplicaSet(namespace, name string, options ...Option) *appsv1.ReplicaSet {
	return build(&appsv1.ReplicaSet{
		ObjectMeta: objectMeta(namespace, name),
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(1)), Selector: selector(name), Template: template(name)},
	}, options)
}

// Job builds a Job whose pod runs until a kubelet rule completes it.
func Job(namespace, name string, options ...Option) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: objectMeta(namespace, name), Spec: batchv1.JobSpec{Template: template(name)}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	return build(job, options)
}

// Pod builds a pod that nothing owns.
func Pod(namespace, name string, options ...Option) *corev1.Pod {
	return build(&corev1.Pod{ObjectMeta: objectMeta(namespace, name), Spec: template(name).Spec}, options)
}

func build[T runtime.Object](object T, options []Option) T {
	for _, option := range options {
		option(object)
	}
	return object
}

func objectMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": name}}
}

func selector(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

func template(name string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: AppContainer, Image: "registry.example/" + name + ":1.0"}}},
	}
}
