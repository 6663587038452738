package admission

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/remesh-dev/remesh/internal/testbed/kube"
)

// Sync returns once the API server acts on every change made so far to mutating webhook
// configurations.
func Sync(ctx context.Context, client kubernetes.Interface) error {
	return SyncNamespace(ctx, client, metav1.NamespaceDefault, nil)
}

// SyncNamespace is Sync, and also waits until webhooks see a namespace as matching a selector.
//
// Admission works from caches that fill in order. So it adds a webhook that can only fail, for a
// label that nothing else has, and waits until a dry run with that label fails on it.
func SyncNamespace(ctx context.Context, client kubernetes.Interface, namespace string, selector *metav1.LabelSelector) error {
	name := "sync-" + strings.ToLower(rand.Text()) + ".testbed.remesh.dev"
	label := map[string]string{name: "true"}
	configurations := client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err := configurations.Create(ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: name, NamespaceSelector: selector, ObjectSelector: &metav1.LabelSelector{MatchLabels: label},
			// The unreadable bundle fails the call before anything is dialled.
			ClientConfig:            registrationv1.WebhookClientConfig{URL: new("https://127.0.0.1"), CABundle: []byte("unreadable")},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("add a marker webhook: %w", err)
	}
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: label}}
	err = kube.Until(ctx, "webhook changes to take effect", func(ctx context.Context) error {
		_, err := client.CoreV1().ConfigMaps(namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil && strings.Contains(err.Error(), name) {
			return nil
		}
		return errors.Join(errors.New("the marker webhook is not in force"), err)
	})
	return errors.Join(err, configurations.Delete(ctx, name, metav1.DeleteOptions{}))
}
