package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// selfManaged are the keys that the API server keeps up by itself, at times of its own choosing.
var selfManaged = []string{
	"/registry/apiregistration.k8s.io/", "/registry/ranges/", "/registry/masterleases/",
	"/registry/flowschemas/", "/registry/prioritylevelconfigurations/", "/registry/leases/kube-system/apiserver-",
	"/registry/configmaps/kube-system/extension-apiserver-", "/registry/configmaps/kube-system/kube-apiserver-",
	"/registry/services/specs/default/kubernetes", "/registry/ipaddresses/127.96.0.1", "/registry/servicecidrs/",
}

// restored are the keys whose edits Rewind undoes. Other first objects are edited by controllers.
var restored = []string{"/registry/minions/", "/registry/namespaces/"}

// deletionOrder removes what creates objects before the objects, so that little grows back.
var deletionOrder = []string{
	"/registry/namespaces/", "/registry/cronjobs/", "/registry/deployments/", "/registry/replicasets/",
	"/registry/statefulsets/", "/registry/daemonsets/", "/registry/jobs/",
}

// Checkpoint notes the objects that exist now, for Rewind.
func (c *ControlPlane) Checkpoint(ctx context.Context) (err error) {
	c.store.checkpoint, err = c.store.read(ctx, false)
	return err
}

// Rewind removes every object made since Checkpoint, of whatever kind, and restores the nodes and
// the first namespaces. It works on etcd, where no finalizer, grace period or admission policy can
// delay it. Watchers see ordinary deletions.
func (c *ControlPlane) Rewind(ctx context.Context) error {
	return kube.Until(ctx, "the cluster to empty", func(ctx context.Context) error {
		// Events are many and nothing caches them, so they can go in one revision.
		if _, err := c.store.call(ctx, "deleterange", under("/registry/events")); err != nil {
			return err
		}
		current, err := c.store.read(ctx, true)
		if err != nil {
			return err
		}
		added := c.store.added(current)
		for _, key := range added {
			if _, err := c.store.call(ctx, "deleterange", storeRequest{Key: []byte(key)}); err != nil {
				return err
			}
		}
		if err := c.store.restore(ctx, current); err != nil {
			return err
		}
		if len(added) > 0 {
			return fmt.Errorf("%d objects were still there, such as %s", len(added), added[0])
		}
		return nil
	})
}

func (s *store) added(current map[string]record) []string {
	var keys []string
	for key := range current {
		if _, ok := s.checkpoint[key]; !ok && prefixIndex(selfManaged, key) < 0 {
			keys = append(keys, key)
		}
	}
	rank := func(key string) int {
		if i := prefixIndex(deletionOrder, key); i >= 0 {
			return i
		}
		return len(deletionOrder)
	}
	slices.SortFunc(keys, func(a, b string) int { return rank(a) - rank(b) })
	return keys
}

func (s *store) restore(ctx context.Context, current map[string]record) error {
	for key, first := range s.checkpoint {
		if prefixIndex(restored, key) < 0 || current[key].Revision == first.Revision {
			continue
		}
		reply, err := s.call(ctx, "put", storeRequest{Key: first.Key, Value: first.Value})
		if err != nil {
			return err
		}
		first.Revision = reply.Header.Revision
		s.checkpoint[key] = first
	}
	return nil
}

func prefixIndex(prefixes []string, key string) int {
	return slices.IndexFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
