// Package seed generates a large meshed cluster's objects: namespaces of ten Deployments, each with six
// ReplicaSets and ten running pods.
package seed

import (
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// The size of a namespace.
const (
	Deployments = 10
	Pods        = Deployments * replicas

	replicas  = 10
	revisions = 6
)

// Mesh is the Linkerd that injected the pods.
type Mesh struct {
	Version string
	// Anchors is the trust bundle, in PEM.
	Anchors string
}

// Name is that of the nth namespace.
func Name(n int) string { return fmt.Sprintf("team-%04d", n) }

// Namespace returns the nth namespace and all that is in it, owners first.
func (m Mesh) Namespace(n int) []runtime.Object {
	ns := &corev1.Namespace{ObjectMeta: meta("", Name(n), map[string]string{corev1.LabelMetadataName: Name(n)})}
	ns.Annotations = map[string]string{"linkerd.io/inject": "enabled"}
	ns.Status.Phase = corev1.NamespaceActive
	objects := []runtime.Object{ns}
	for i := range Deployments {
		d := deployment(ns.Name, fmt.Sprintf("service-%d", i))
		objects = append(objects, d)
		var set *appsv1.ReplicaSet
		for revision := 1; revision <= revisions; revision++ {
			set = replicaSet(d, revision)
			objects = append(objects, set)
		}
		for j := range replicas {
			objects = append(objects, m.pod(set, n*Pods+i*replicas+j))
		}
	}
	return objects
}

func meta(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: uuid.NewUUID(), Generation: 1, Labels: labels, CreationTimestamp: metav1.NewTime(time.Now().Truncate(time.Second)),
	}
}

func deployment(namespace, name string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	d := &appsv1.Deployment{ObjectMeta: meta(namespace, name, labels)}
	d.Annotations = map[string]string{"deployment.kubernetes.io/revision": fmt.Sprint(revisions)}
	d.Spec = appsv1.DeploymentSpec{
		Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: application(name)},
	}
	d.Status = appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas}
	for _, kind := range []appsv1.DeploymentConditionType{appsv1.DeploymentAvailable, appsv1.DeploymentProgressing} {
		d.Status.Conditions = append(d.Status.Conditions, appsv1.DeploymentCondition{
			Type: kind, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable", Message: "The newest ReplicaSet of " + name + " is available.",
			LastUpdateTime: d.CreationTimestamp, LastTransitionTime: d.CreationTimestamp,
		})
	}
	return d
}

// replicaSet gives pods only to the last revision.
func replicaSet(d *appsv1.Deployment, revision int) *appsv1.ReplicaSet {
	hash := rand.String(10)
	labels := maps.Clone(d.Labels)
	labels["pod-template-hash"] = hash
	var size int32
	if revision == revisions {
		size = replicas
	}
	set := &appsv1.ReplicaSet{
		ObjectMeta: meta(d.Namespace, d.Name+"-"+hash, labels),
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &size, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: d.Spec.Template.Spec},
		},
		Status: appsv1.ReplicaSetStatus{ObservedGeneration: 1, Replicas: size, ReadyReplicas: size, AvailableReplicas: size},
	}
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	set.Annotations = map[string]string{
		"deployment.kubernetes.io/revision":         fmt.Sprint(revision),
		"deployment.kubernetes.io/desired-replicas": fmt.Sprint(replicas), "deployment.kubernetes.io/max-replicas": fmt.Sprint(replicas + 3),
	}
	return set
}

func application(name string) corev1.PodSpec {
	app := container("app", "registry.example/"+name+":1.0")
	app.Ports = []corev1.ContainerPort{{ContainerPort: 8080, Protocol: corev1.ProtocolTCP}}
	return corev1.PodSpec{
		Containers: []corev1.Container{app}, RestartPolicy: corev1.RestartPolicyAlways, TerminationGracePeriodSeconds: new(int64(30)),
		DNSPolicy: corev1.DNSClusterFirst, SecurityContext: &corev1.PodSecurityContext{}, SchedulerName: corev1.DefaultSchedulerName,
	}
}

func container(name, image string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, ImagePullPolicy: corev1.PullIfNotPresent,
		TerminationMessagePath: corev1.TerminationMessagePathDefault, TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}
