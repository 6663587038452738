package fleet

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LeanPod is a pod whose protobuf decoding skips the bulky parts that only a deep Reducer reads. They are
// most of a meshed pod, and so most of the work of reading a cluster.
type LeanPod struct {
	corev1.Pod
}

// Unmarshal decodes the pod, and overwrites data as it goes.
func (p *LeanPod) Unmarshal(data []byte) error { return p.Pod.Unmarshal(podCuts.apply(data)) }

// Recycle empties the pod for the next one. It keeps the room of the lists and maps that no record holds on to.
func (p *LeanPod) Recycle() {
	clear(p.Labels)
	clear(p.Annotations)
	p.Pod = corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: p.Labels, Annotations: p.Annotations, OwnerReferences: p.OwnerReferences[:0]},
		Spec:       corev1.PodSpec{Volumes: p.Spec.Volumes[:0], InitContainers: p.Spec.InitContainers[:0], Containers: p.Spec.Containers[:0]},
		Status: corev1.PodStatus{
			Conditions: p.Status.Conditions[:0], InitContainerStatuses: p.Status.InitContainerStatuses[:0], ContainerStatuses: p.Status.ContainerStatuses[:0],
		},
	}
}

// Deep reports whether the Reducer needs pods whole.
func (r *Reducer) Deep() bool { return r.deep }

// cuts says what becomes of a message's fields, by their numbers in core/v1's generated.proto. A cut
// returns what it leaves of its field, in place, or nil. Other fields stay.
type cuts []func(field []byte) []byte

var (
	podCuts = cuts{
		1: cuts{17: drop}.apply, // metadata: managedFields
		2: specCuts.apply,
		3: cuts{8: statusCuts.apply, 10: statusCuts.apply}.apply, // status: containers, init containers
	}
	specCuts = cuts{
		1: cuts{2: cuts{26: drop}.apply}.apply,          // volumes: source: projected
		2: containerCuts.apply, 20: containerCuts.apply, // containers, init containers
	}
	containerCuts = cuts{
		3: drop, 4: drop, // command, args
		7: dropProxySetting,
		8: drop, 9: drop, // resources, volumeMounts
		10: drop, 11: drop, 22: drop, // probes
		12: drop, 15: drop, // lifecycle, securityContext
		13: drop, 20: drop, // termination message
	}
	variableCuts = cuts{3: drop} // valueFrom
	statusCuts   = cuts{
		6: drop, 7: drop, 8: drop, // image, imageID, containerID
		10: drop, 11: drop, 12: drop, // allocatedResources, resources, volumeMounts
	}
)

func drop([]byte) []byte { return nil }

// dropProxySetting drops the variables of Linkerd's proxy, except those about its identity.
func dropProxySetting(variable []byte) []byte {
	_, _, n := protowire.ConsumeTag(variable)
	name, _ := protowire.ConsumeBytes(variable[max(n, 0):])
	if setting, ok := bytes.CutPrefix(name, []byte("LINKERD2_PROXY_")); ok && !bytes.HasPrefix(setting, []byte("IDENTITY_")) {
		return nil
	}
	return variableCuts.apply(variable)
}

// apply moves what stays to the message's start. What it cannot parse stays too, for the decoder to refuse.
func (c cuts) apply(message []byte) []byte {
	kept := message[:0]
	for len(message) > 0 {
		number, form, size := protowire.ConsumeField(message)
		if size < 0 {
			return append(kept, message...)
		}
		field := message[:size]
		message = message[size:]
		if form != protowire.BytesType || int(number) >= len(c) || c[number] == nil {
			kept = append(kept, field...)
			continue
		}
		_, _, tagSize := protowire.ConsumeTag(field)
		content, _ := protowire.ConsumeBytes(field[tagSize:])
		content = c[number](content)
		if content != nil {
			kept = protowire.AppendBytes(protowire.AppendTag(kept, number, form), content)
		}
	}
	return kept
}
