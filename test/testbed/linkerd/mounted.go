package linkerd

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// mounted is what the injector finds in its two ConfigMap volumes.
type mounted struct {
	values Values
	bundle string
}

// Freeze keeps the injector on the configuration it has now, as when its volumes trail the API.
func (m *Mesh) Freeze(ctx context.Context) error {
	_, err := m.mount(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.frozen = true
	return err
}

// Thaw undoes Freeze.
func (m *Mesh) Thaw() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.frozen = false
}

// mount rereads the ConfigMaps, so that direct edits count too. Like a volume, it keeps the last
// content of one that has been deleted.
func (m *Mesh) mount(ctx context.Context) (mounted, error) {
	m.mu.Lock()
	current := m.mounted
	frozen := m.frozen
	m.mu.Unlock()
	if frozen {
		return current, nil
	}
	configMaps := m.client.CoreV1().ConfigMaps(m.Namespace)
	config, err := configMaps.Get(ctx, ConfigName, metav1.GetOptions{})
	if err == nil {
		current.values = Values{}
		err = yaml.Unmarshal([]byte(config.Data["values"]), &current.values)
	}
	if kube.IgnoreNotFound(err) != nil {
		return current, err
	}
	roots, err := configMaps.Get(ctx, TrustRootsName, metav1.GetOptions{})
	if err == nil {
		current.bundle = roots.Data[bundleKey]
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.frozen {
		m.mounted = current
	}
	return current, kube.IgnoreNotFound(err)
}
