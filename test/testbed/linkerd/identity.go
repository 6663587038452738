package linkerd

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// identity is the state of the identity service.
type identity struct {
	// started are its pods that have read the anchors; anchors is what the newest one read.
	started map[types.UID]bool
	anchors string
	// offered is the issuer in the Secret; loaded is the one in use.
	offered, loaded *pki.Cert
}

// Issuer returns the issuer in the Secret.
func (m *Mesh) Issuer() *pki.Cert {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.identity.offered
}

// Signer returns the issuer that identity signs with, which may trail the one in the Secret.
func (m *Mesh) Signer() *pki.Cert {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.identity.loaded == nil {
		return m.identity.offered
	}
	return m.identity.loaded
}

// SyncPod is how the kubelet reports a pod. An identity pod reads the anchors once, as it starts.
func (m *Mesh) SyncPod(ctx context.Context, pod *corev1.Pod) error {
	if pod.Namespace != m.Namespace || pod.Labels[componentLabel] != "identity" || pod.Status.Phase != corev1.PodRunning {
		return nil
	}
	roots, err := m.client.CoreV1().ConfigMaps(m.Namespace).Get(ctx, TrustRootsName, metav1.GetOptions{})
	if err != nil {
		return kube.IgnoreNotFound(err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.identity.started[pod.UID] {
		m.identity.started[pod.UID] = true
		m.identity.anchors = roots.Data[bundleKey]
		m.identity.reload()
	}
	return nil
}

func (m *Mesh) offer(issuer *pki.Cert) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.identity.offered = issuer
	m.identity.reload()
}

func (i *identity) reload() {
	if i.offered.ChainsTo(i.anchors) {
		i.loaded = i.offered
	}
}
