package istio

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

const tagPrefix = "istio-revision-tag-"

// SetTag points a revision tag at a revision. The tag "default" also takes over from the default
// revision's own webhooks, which are deactivated as istioctl does it.
func (m *Mesh) SetTag(ctx context.Context, tag, revision string) error {
	if tag == DefaultRevision && m.revisions[DefaultRevision] != nil {
		never := &metav1.LabelSelector{MatchLabels: map[string]string{"istio.io/deactivated": "never-match"}}
		err := kube.Update(ctx, m.client.AdmissionregistrationV1().MutatingWebhookConfigurations(), injectorName,
			func(c *registrationv1.MutatingWebhookConfiguration) {
				for i := range c.Webhooks {
					c.Webhooks[i].NamespaceSelector = never
					c.Webhooks[i].ObjectSelector = never
				}
			})
		if err != nil {
			return err
		}
	}
	return m.putWebhooks(ctx, tagPrefix+tag, revision, tag)
}

// RemoveTag deletes a revision tag.
func (m *Mesh) RemoveTag(ctx context.Context, tag string) error {
	return m.deleteWebhooks(ctx, tagPrefix+tag)
}

func (m *Mesh) deleteWebhooks(ctx context.Context, name string) error {
	if err := m.client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return admission.Sync(ctx, m.client)
}

// putWebhooks writes the configuration of a revision, or of a tag that points at it.
func (m *Mesh) putWebhooks(ctx context.Context, name, revision, tag string) error {
	labels := chartLabels(revision)
	answersTo := revision
	labels["app"] = "sidecar-injector"
	if tag != "" {
		labels["istio.io/tag"] = tag
		answersTo = tag
	}
	err := kube.Put(ctx, m.client.AdmissionregistrationV1().MutatingWebhookConfigurations(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Webhooks:   m.webhooks(revision, answersTo),
	})
	if err != nil {
		return err
	}
	return admission.Sync(ctx, m.client)
}

type requirements = []metav1.LabelSelectorRequirement

// webhooks returns the two webhooks that select by revision and, for the default, the two that
// select by the older labels.
func (m *Mesh) webhooks(revision, answersTo string) []registrationv1.MutatingWebhook {
	policy := registrationv1.Fail
	if m.options.FailOpen {
		policy = registrationv1.Ignore
	}
	webhook := func(prefix string, namespace, pod requirements) registrationv1.MutatingWebhook {
		w := m.webhook.Webhook(prefix+".sidecar-injector.istio.io", "/inject/"+revision, policy)
		w.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: namespace}
		w.ObjectSelector = &metav1.LabelSelector{MatchExpressions: pod}
		return w
	}
	const legacyKey = "istio-injection"
	notOptedOut := metav1.LabelSelectorRequirement{Key: injectKey, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"false"}}
	webhooks := []registrationv1.MutatingWebhook{
		webhook("rev.namespace", requirements{is(revisionKey, answersTo), absent(legacyKey)}, requirements{notOptedOut}),
		webhook("rev.object", requirements{absent(revisionKey), absent(legacyKey)}, requirements{notOptedOut, is(revisionKey, answersTo)}),
	}
	if answersTo != DefaultRevision {
		return webhooks
	}
	return append(webhooks,
		webhook("namespace", requirements{is(legacyKey, "enabled")}, requirements{notOptedOut}),
		webhook("object", requirements{absent(legacyKey), absent(revisionKey)}, requirements{is(injectKey, "true"), absent(revisionKey)}),
	)
}

func is(key, value string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
}

func absent(key string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpDoesNotExist}
}
