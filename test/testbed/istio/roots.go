package istio

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// RootsName is the ConfigMap that holds the mesh's roots in every namespace.
const RootsName = "istio-ca-root-cert"

// SetRoots publishes a PEM bundle as the mesh's roots. The write has a second to itself, so that
// timestamps tell the pods before it from those after.
func (m *Mesh) SetRoots(ctx context.Context, bundle string) error {
	if err := kube.NextSecond(ctx); err != nil {
		return err
	}
	m.roots.mu.Lock()
	m.roots.bundle = bundle
	m.roots.mu.Unlock()
	if err := m.roots.publishAll(ctx); err != nil {
		return err
	}
	return kube.NextSecond(ctx)
}

// rootPublisher copies the roots into present and future namespaces.
type rootPublisher struct {
	client kubernetes.Interface
	stop   func()

	// mu is held over each write, so that an old bundle cannot overtake a new one.
	mu     sync.Mutex
	bundle string
}

func (p *rootPublisher) start(ctx context.Context, client kubernetes.Interface, bundle string) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	p.client = client
	p.bundle = bundle
	p.stop = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() {
		kube.Follow(ctx, client.CoreV1().Namespaces(), func(namespace *corev1.Namespace, gone bool) {
			if !gone {
				// This fails when the namespace is on its way out, and then nothing is lost.
				_ = p.publish(ctx, namespace)
			}
		})
	})
}

func (p *rootPublisher) publishAll(ctx context.Context) error {
	namespaces, err := p.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range namespaces.Items {
		if err := p.publish(ctx, &namespaces.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *rootPublisher) publish(ctx context.Context, namespace *corev1.Namespace) error {
	if namespace.DeletionTimestamp != nil || slices.Contains(systemNamespaces, namespace.Name) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return kube.Put(ctx, p.client.CoreV1().ConfigMaps(namespace.Name), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: RootsName, Labels: map[string]string{"istio.io/config": "true"}},
		Data:       map[string]string{"root-cert.pem": p.bundle},
	})
}
