// Package kubelet stands in for the kubelets of a cluster: it reports pods as started, broken or
// stopped, and runs nothing.
package kubelet

import (
	"context"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

const workers = 8

// Runtime is told what runs, so that it can stand in for the programs inside pods.
type Runtime interface {
	// Sync gets a pod with its new status before the API server does.
	Sync(ctx context.Context, pod *corev1.Pod) error
	// Remove is called once the pod is gone.
	Remove(pod types.UID)
}

// Kubelet serves every node of one cluster.
type Kubelet struct {
	client  kubernetes.Interface
	network *Network
	runtime Runtime
	queue   workqueue.TypedDelayingInterface[types.UID]

	mu     sync.Mutex
	pods   map[types.UID]*tracked
	rules  map[string]rule
	events Events
}

// tracked is what the kubelet remembers of a pod beyond its status.
type tracked struct {
	pod                           *corev1.Pod
	ip                            netip.Addr
	scheduled, deleting, crashing time.Time
}

// New makes a kubelet that is idle until Run.
func New(client kubernetes.Interface, network *Network, runtime Runtime) *Kubelet {
	return &Kubelet{
		client: client, network: network, runtime: runtime,
		queue: workqueue.NewTypedDelayingQueue[types.UID](),
		pods:  map[types.UID]*tracked{},
		rules: map[string]rule{},
	}
}

// Run serves pods, volume claims and port-forwards until ctx ends.
func (k *Kubelet) Run(ctx context.Context) {
	var group sync.WaitGroup
	for range workers {
		group.Go(func() { k.work(ctx) })
	}
	group.Go(func() { k.provisionVolumes(ctx) })
	group.Go(func() { k.servePortForward(ctx) })
	kube.Follow(ctx, k.client.CoreV1().Pods(metav1.NamespaceAll), k.observe)
	k.queue.ShutDown()
	group.Wait()
}

// Reset forgets the rules and the recorded events.
func (k *Kubelet) Reset(ctx context.Context) error {
	if err := k.catchUp(ctx); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	clear(k.rules)
	k.events = nil
	return nil
}

func (k *Kubelet) observe(pod *corev1.Pod, gone bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer k.queue.Add(pod.UID)
	t := k.pods[pod.UID]
	if t == nil {
		t = &tracked{}
		k.pods[pod.UID] = t
	}
	k.record(t.pod, pod, gone)
	t.pod = pod
	if gone {
		k.network.release(t.ip)
		delete(k.pods, pod.UID)
		return
	}
	if t.scheduled.IsZero() && pod.Spec.NodeName != "" {
		t.scheduled = time.Now()
		t.ip = k.network.allocate(pod.Spec.HostNetwork)
	}
	if t.deleting.IsZero() && pod.DeletionTimestamp != nil {
		t.deleting = time.Now()
	}
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		uid, stopped := k.queue.Get()
		if stopped {
			return
		}
		// After a conflict, the watch brings the newer pod and with it another turn.
		if err := k.sync(ctx, uid); err != nil && !apierrors.IsConflict(err) {
			k.queue.AddAfter(uid, 100*time.Millisecond)
		}
		k.queue.Done(uid)
	}
}

// step is what a pod needs next.
type step struct {
	// update is the pod with its new status; nil if that is right as it is.
	update *corev1.Pod
	// remove is the pod, if its time to go has come.
	remove *corev1.Pod
	// again is when the answer changes by itself; zero for never.
	again time.Duration
}

func (k *Kubelet) sync(ctx context.Context, uid types.UID) error {
	next, known := k.nextStep(uid)
	if next.again > 0 {
		k.queue.AddAfter(uid, next.again)
	}
	switch {
	case !known:
		k.runtime.Remove(uid)
	case next.remove != nil:
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &uid}}
		return k.client.CoreV1().Pods(next.remove.Namespace).Delete(ctx, next.remove.Name, options)
	case next.update != nil:
		if err := k.runtime.Sync(ctx, next.update); err != nil {
			return err
		}
		_, err := k.client.CoreV1().Pods(next.update.Namespace).UpdateStatus(ctx, next.update, metav1.UpdateOptions{})
		return err
	}
	return nil
}

func (k *Kubelet) nextStep(uid types.UID) (next step, known bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	t := k.pods[uid]
	if t == nil || t.scheduled.IsZero() {
		return step{}, t != nil
	}
	behavior := k.behavior(t.pod)
	now := time.Now()
	if t.pod.DeletionTimestamp != nil {
		return t.stop(behavior, now), true
	}
	if kube.Finished(t.pod) {
		return step{}, true
	}
	status, again := t.status(behavior, k.network.Host, now)
	next.again = again
	if !equality.Semantic.DeepEqual(status, t.pod.Status) {
		next.update = t.pod.DeepCopy()
		next.update.Status = status
		// The API server keeps its own record, and is spared decoding this one.
		next.update.ManagedFields = nil
	}
	return next, true
}

func (t *tracked) stop(behavior Behavior, now time.Time) step {
	onlyFinalizersLeft := t.pod.DeletionGracePeriodSeconds != nil && *t.pod.DeletionGracePeriodSeconds == 0
	if behavior.HoldStop || onlyFinalizersLeft {
		return step{}
	}
	if left := t.deleting.Add(behavior.StopDelay).Sub(now); left > 0 {
		return step{again: left}
	}
	return step{remove: t.pod}
}
