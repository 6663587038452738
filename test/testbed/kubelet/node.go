package kubelet

import (
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Version is what the nodes report unless told otherwise.
const Version = "v1.34.3"

// AddNode registers a Ready node with room for thousands of pods.
func (k *Kubelet) AddNode(ctx context.Context, name, version string) error {
	return AddNode(ctx, k.client, k.network.endpoint, name, version)
}

// AddNode registers a node for a kubelet that need not run yet.
func AddNode(ctx context.Context, client kubernetes.Interface, endpoint netip.AddrPort, name, version string) error {
	room := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("4000"),
		corev1.ResourceMemory:           resource.MustParse("16Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("16Ti"),
		corev1.ResourcePods:             resource.MustParse("20000"),
	}
	return kube.Put(ctx, client.CoreV1().Nodes(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
				LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
			}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: endpoint.Addr().String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(endpoint.Port())}},
			NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: version, OperatingSystem: "linux"},
		},
	})
}

// provisionVolumes gives every claim a volume, which the real binder then binds.
func (k *Kubelet) provisionVolumes(ctx context.Context) {
	kube.Follow(ctx, k.client.CoreV1().PersistentVolumeClaims(metav1.NamespaceAll), func(claim *corev1.PersistentVolumeClaim, gone bool) {
		if gone || claim.Spec.VolumeName != "" {
			return
		}
		name := "pvc-" + string(claim.UID)
		volume := &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: corev1.PersistentVolumeSpec{
				Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
				ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				PersistentVolumeSource: corev1.PersistentVolumeSource{
					CSI: &corev1.CSIPersistentVolumeSource{Driver: "testbed.remesh.dev", VolumeHandle: name},
				},
			},
		}
		// It exists already if the claim was only edited. Any other failure shows as a Pending pod.
		_, _ = k.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	})
}
