package linkerd

import (
	"context"
	"strconv"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Names of the control plane's objects.
const (
	WebhookName     = "linkerd-proxy-injector-webhook-config"
	ConfigName      = "linkerd-config"
	TrustRootsName  = "linkerd-identity-trust-roots"
	IssuerName      = "linkerd-identity-issuer"
	bundleKey       = "ca-bundle.crt"
	anchorsVariable = "LINKERD2_PROXY_IDENTITY_TRUST_ANCHORS"

	componentLabel    = "linkerd.io/control-plane-component"
	controlPlaneLabel = "linkerd.io/control-plane-ns"
	webhooksLabel     = "config.linkerd.io/admission-webhooks"
	injectAnnotation  = "linkerd.io/inject"
	createdBy         = "linkerd.io/created-by"
)

var components = []string{"identity", "destination", "proxy-injector"}

func (m *Mesh) meta(name, component string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        name,
		Labels:      map[string]string{componentLabel: component, controlPlaneLabel: m.Namespace},
		Annotations: map[string]string{createdBy: "linkerd/helm " + m.values.LinkerdVersion},
	}
}

func (m *Mesh) putConfig(ctx context.Context) error {
	values, err := yaml.Marshal(m.values)
	if err != nil {
		return err
	}
	return kube.Put(ctx, m.client.CoreV1().ConfigMaps(m.Namespace), &corev1.ConfigMap{
		ObjectMeta: m.meta(ConfigName, "controller"),
		Data:       map[string]string{"linkerd-crds-chart-version": "linkerd-crds-1.0.0-edge", "values": string(values)},
	})
}

func (m *Mesh) putBundle(ctx context.Context) error {
	meta := m.meta(TrustRootsName, "identity")
	if m.values.Identity.ExternalCA {
		meta = metav1.ObjectMeta{Name: TrustRootsName, Labels: map[string]string{"trust.cert-manager.io/bundle": TrustRootsName}}
	}
	return kube.Put(ctx, m.client.CoreV1().ConfigMaps(m.Namespace), &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{bundleKey: m.bundle}})
}

func (m *Mesh) putIssuer(ctx context.Context) error {
	issuer := m.Issuer()
	secret := &corev1.Secret{
		ObjectMeta: m.meta(IssuerName, "identity"),
		StringData: map[string]string{"crt.pem": issuer.PEM(), "key.pem": issuer.KeyPEM()},
	}
	if m.values.Identity.Issuer.Scheme == string(corev1.SecretTypeTLS) {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: IssuerName},
			Type:       corev1.SecretTypeTLS,
			StringData: map[string]string{"tls.crt": issuer.PEM(), "tls.key": issuer.KeyPEM(), "ca.crt": issuer.Root().PEM()},
		}
	}
	return kube.Put(ctx, m.client.CoreV1().Secrets(m.Namespace), secret)
}

func (m *Mesh) putWebhook(ctx context.Context) error {
	webhook := m.webhook.Webhook("linkerd-proxy-injector.linkerd.io", "/", registrationv1.FailurePolicyType(m.values.WebhookFailurePolicy))
	webhook.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: webhooksLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"disabled"}},
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"kube-system", "cert-manager"}},
	}}
	webhook.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: componentLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
		{Key: "linkerd.io/cni-resource", Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
	err := kube.Put(ctx, m.client.AdmissionregistrationV1().MutatingWebhookConfigurations(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: WebhookName, Labels: m.meta(WebhookName, "proxy-injector").Labels},
		Webhooks:   []registrationv1.MutatingWebhook{webhook},
	})
	if err != nil {
		return err
	}
	return admission.Sync(ctx, m.client)
}

// deployment renders a component as the chart does, with the proxy written into its template.
func (m *Mesh) deployment(component string) (*appsv1.Deployment, error) {
	name := "linkerd-" + component
	version := m.values.LinkerdVersion
	pod := &corev1.Pod{ObjectMeta: m.meta("", component), Spec: corev1.PodSpec{
		ServiceAccountName: name,
		Containers:         []corev1.Container{{Name: component, Image: m.values.ControllerImage + ":" + version, Args: []string{component}}},
	}}
	pod.Namespace = m.Namespace
	if err := m.addProxy(pod, mounted{values: m.values, bundle: m.values.IdentityTrustAnchorsPEM}); err != nil {
		return nil, err
	}
	pod.Labels["linkerd.io/proxy-deployment"] = name
	pod.Annotations[createdBy] = "linkerd/helm " + version
	// A counter, since two restarts may fall in one second.
	pod.Annotations["checksum/config"] = digest(strconv.Itoa(m.restarts))
	proxy := kube.Container(&pod.Spec, ProxyContainer)
	for i, variable := range proxy.Env {
		if variable.Name == anchorsVariable {
			key := &corev1.ConfigMapKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: TrustRootsName}, Key: bundleKey}
			proxy.Env[i] = corev1.EnvVar{Name: anchorsVariable, ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: key}}
		}
	}
	meta := m.meta(name, component)
	meta.Labels["app.kubernetes.io/name"] = component
	meta.Labels["app.kubernetes.io/part-of"] = "Linkerd"
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{componentLabel: component}},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec},
	}}, nil
}
