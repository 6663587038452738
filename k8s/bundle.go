package k8s

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// The marks of a bundle's copy. The format annotation is there for a later release to tell this one's copies by.
const (
	copyLabel        = "remesh.dev/trust-bundle-copy"
	sourceAnnotation = "remesh.dev/source"
	formatAnnotation = "remesh.dev/format"
	// fewNamespaces is up to how many copies are fetched one by one, and not by a list across the cluster.
	fewNamespaces = 20
)

// CopyBundle makes a copy of the source ConfigMap in each namespace, or repairs it. It returns the namespaces
// that it wrote to and why it could not in others; an error means that the source is unfit and nothing was written.
func (l *Lock) CopyBundle(ctx context.Context, name fleet.ObjectName, into []string) (written []string, failed map[string]error, err error) {
	source, err := get[corev1.ConfigMap](ctx, l.client, configMaps.in(name.Namespace), name.Name)
	if err != nil {
		return nil, nil, err
	}
	if source == nil {
		return nil, nil, fmt.Errorf("ConfigMap %s does not exist", name)
	}
	if err := trust.CheckSource(source.Data, l.client.Now()); err != nil {
		return nil, nil, fmt.Errorf("ConfigMap %s: %w", name, err)
	}
	var mu sync.Mutex
	failed = map[string]error{}
	intact := l.intactCopies(ctx, source, len(into))
	err = each(ctx, lo.Without(into, intact...), func(ctx context.Context, namespace string) error {
		wrote, err := l.copyTo(ctx, source, namespace)
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			failed[namespace] = err
		} else if wrote {
			written = append(written, namespace)
		}
		return nil
	})
	return written, failed, err
}

// intactCopies saves a request for each namespace of a large cluster. If its list fails, each is asked for instead.
func (l *Lock) intactCopies(ctx context.Context, source *corev1.ConfigMap, wanted int) []string {
	if wanted <= fewNamespaces {
		return nil
	}
	namespaces, _ := list(ctx, l.client, configMaps.in("").named(source.Name), func(c *corev1.ConfigMap) (string, bool) {
		return c.Namespace, isCopy(c) && sameData(c, source)
	})
	return namespaces
}

func isCopy(c *corev1.ConfigMap) bool {
	return c.Labels[copyLabel] == "true" && len(c.OwnerReferences) == 0
}

func sameData(a, b *corev1.ConfigMap) bool {
	return maps.Equal(a.Data, b.Data) && maps.EqualFunc(a.BinaryData, b.BinaryData, bytes.Equal)
}

func (l *Lock) copyTo(ctx context.Context, source *corev1.ConfigMap, namespace string) (wrote bool, err error) {
	q := configMaps.in(namespace)
	backoff := newBackoff()
	for tries := 0; ; tries++ {
		current, err := get[corev1.ConfigMap](ctx, l.client, q, source.Name)
		switch {
		case err != nil:
			return false, err
		case current == nil:
			current = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: source.Name, Labels: map[string]string{copyLabel: "true"}}}
		case !isCopy(current):
			return false, fmt.Errorf("%w: it lacks the label %s, or has an owner; delete it to let remesh make its own", contract.ErrForeign, copyLabel)
		case sameData(current, source):
			return false, nil
		}
		current.Data = source.Data
		current.BinaryData = source.BinaryData
		metav1.SetMetaDataAnnotation(&current.ObjectMeta, sourceAnnotation, source.Namespace+"/"+source.Name)
		metav1.SetMetaDataAnnotation(&current.ObjectMeta, formatAnnotation, "1")
		err = l.whileHeld(ctx, func(ctx context.Context) error {
			_, err := send[corev1.ConfigMap](ctx, l.client.store(q, current), current)
			return err
		})
		raced := status(err) == http.StatusConflict || status(err) == http.StatusNotFound || webhookDown(err)
		if !raced || tries == 4 || !pause(ctx, backoff.Step()) {
			return err == nil, l.client.explain(ctx, "write the copy", err)
		}
	}
}
