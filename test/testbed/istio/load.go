package istio

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Freeze keeps every injector on the ConfigMaps it has now, as when istiod trails the API.
func (m *Mesh) Freeze(ctx context.Context) error {
	for revision := range m.revisions {
		if _, err := m.load(ctx, revision); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.frozen = true
	return nil
}

// Thaw undoes Freeze.
func (m *Mesh) Thaw() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.frozen = false
}

// load rereads a revision's ConfigMaps, so that direct edits count too. Like istiod, it keeps what
// it had when they are missing or unreadable.
func (m *Mesh) load(ctx context.Context, revision string) (config, error) {
	configMaps := m.client.CoreV1().ConfigMaps(m.Namespace)
	injector, injectorErr := configMaps.Get(ctx, suffixed(injectorName, revision), metav1.GetOptions{})
	mesh, meshErr := configMaps.Get(ctx, suffixed("istio", revision), metav1.GetOptions{})
	if err := errors.Join(kube.IgnoreNotFound(injectorErr), kube.IgnoreNotFound(meshErr)); err != nil {
		return config{}, err
	}
	var fresh config
	usable := injectorErr == nil && meshErr == nil &&
		yaml.Unmarshal([]byte(injector.Data["values"]), &fresh.values) == nil &&
		yaml.Unmarshal([]byte(injector.Data["config"]), &fresh.injector) == nil &&
		yaml.Unmarshal([]byte(mesh.Data["mesh"]), &fresh.mesh) == nil

	m.mu.Lock()
	defer m.mu.Unlock()
	old, running := m.loaded[revision]
	switch {
	case running && (m.frozen || !usable):
		return old, nil
	case !usable:
		return config{}, fmt.Errorf("revision %q has no istiod", revision)
	}
	m.loaded[revision] = fresh
	return fresh, nil
}
