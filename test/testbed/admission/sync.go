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

	"github.com/remesh-dev/remesh/test/testbed/kube"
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
	name, marked := newMarker()
	configurations := client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err := configurations.Create(ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: name, NamespaceSelector: selector, ObjectSelector: marked,
			// The unreadable bundle fails the call before anything is dialled.
			ClientConfig:            registrationv1.WebhookClientConfig{URL: new("https://127.0.0.1"), CABundle: []byte("unreadable")},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			Rules:                   []registrationv1.RuleWithOperations{creating("configmaps")},
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("add a marker webhook: %w", err)
	}
	return errors.Join(awaitRefusal(ctx, client, namespace, name), configurations.Delete(ctx, name, metav1.DeleteOptions{}))
}

// SyncPolicies is Sync for validating admission policies, which the API server reloads only once a
// second.
func SyncPolicies(ctx context.Context, client kubernetes.Interface) error {
	name, marked := newMarker()
	policies := client.AdmissionregistrationV1().ValidatingAdmissionPolicies()
	bindings := client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	_, policyErr := policies.Create(ctx, &registrationv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: registrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &registrationv1.MatchResources{
				ObjectSelector: marked,
				ResourceRules:  []registrationv1.NamedRuleWithOperations{{RuleWithOperations: creating("configmaps")}},
			},
			Validations: []registrationv1.Validation{{Expression: "false"}},
		},
	}, metav1.CreateOptions{})
	_, bindingErr := bindings.Create(ctx, &registrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       registrationv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny}},
	}, metav1.CreateOptions{})
	if err := errors.Join(policyErr, bindingErr); err != nil {
		return fmt.Errorf("add a marker policy: %w", err)
	}
	return errors.Join(
		awaitRefusal(ctx, client, metav1.NamespaceDefault, name),
		bindings.Delete(ctx, name, metav1.DeleteOptions{}),
		policies.Delete(ctx, name, metav1.DeleteOptions{}),
	)
}

// newMarker returns an unused name, and a selector for the label of that name.
func newMarker() (string, *metav1.LabelSelector) {
	name := "sync-" + strings.ToLower(rand.Text()) + ".testbed.remesh.dev"
	return name, &metav1.LabelSelector{MatchLabels: map[string]string{name: "true"}}
}

// awaitRefusal goes by the marker's name in the error, so that a test's own rules cannot satisfy it.
func awaitRefusal(ctx context.Context, client kubernetes.Interface, namespace, marker string) error {
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: map[string]string{marker: "true"}}}
	return kube.Until(ctx, "admission changes to take effect", func(ctx context.Context) error {
		_, err := client.CoreV1().ConfigMaps(namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil && strings.Contains(err.Error(), marker) {
			return nil
		}
		return errors.Join(errors.New("the marker is not in force"), err)
	})
}

func creating(resource string) registrationv1.RuleWithOperations {
	return registrationv1.RuleWithOperations{
		Operations: []registrationv1.OperationType{registrationv1.Create},
		Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
	}
}
