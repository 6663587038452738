package fleet

import (
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// ControlPlane is what the meshes are discovered from.
type ControlPlane struct {
	Webhooks   []Webhook
	ConfigMaps []*ConfigMap
	// Workloads holds the control planes' Deployments and ztunnel's DaemonSet, without pods.
	Workloads    []*Workload
	ProxyConfigs []ProxyConfig
	// IssuerPEM is the certificate from Linkerd's issuer Secret, where reading that is opted into.
	IssuerPEM string
	// Pending holds the names of CRDs that are not Established.
	Pending []string
}

// ConfigMap returns the ConfigMap of that name, or nil.
func (c *ControlPlane) ConfigMap(namespace, name string) *ConfigMap {
	return lo.FindOrElse(c.ConfigMaps, nil, func(m *ConfigMap) bool { return m.Namespace == namespace && m.Name == name })
}

// Webhook is one mutating webhook, with the name and labels of its configuration.
type Webhook struct {
	Configuration, Name string
	Labels              map[string]string
	Namespaces, Objects labels.Selector
}

// Selects reports whether the API server would send the pod to the webhook.
func (w Webhook) Selects(ns *Namespace, t *Template) bool {
	return w.Namespaces.Matches(labels.Set(ns.Labels)) && w.Objects.Matches(labels.Set(t.Labels))
}

// ReduceWebhooks reduces a webhook configuration.
func ReduceWebhooks(c *admissionv1.MutatingWebhookConfiguration) (hooks []Webhook) {
	all := func(s *metav1.LabelSelector) labels.Selector {
		if s == nil {
			return labels.Everything()
		}
		return Selector(s)
	}
	for _, hook := range c.Webhooks {
		hooks = append(hooks, Webhook{
			Configuration: c.Name, Name: hook.Name, Labels: c.Labels, Namespaces: all(hook.NamespaceSelector), Objects: all(hook.ObjectSelector),
		})
	}
	return hooks
}

// ConfigMap is a ConfigMap.
type ConfigMap struct {
	ObjectName
	Labels, Data map[string]string
	// Version is the resourceVersion, or zero if that is not a number.
	Version uint64
	// Modified is when a manager of the data last wrote, as far as managedFields tell.
	Created, Modified time.Time
}

// ReduceConfigMap reduces a ConfigMap.
func ReduceConfigMap(c *corev1.ConfigMap) *ConfigMap {
	m := &ConfigMap{ObjectName: ObjectName{Namespace: c.Namespace, Name: c.Name}, Labels: c.Labels, Data: c.Data, Created: c.CreationTimestamp.Time}
	m.Version, _ = strconv.ParseUint(c.ResourceVersion, 10, 64)
	for _, entry := range c.ManagedFields {
		if entry.Time != nil && entry.Time.After(m.Modified) && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:data"`) {
			m.Modified = entry.Time.Time
		}
	}
	return m
}

// ProxyConfig is the part of Istio's ProxyConfig resource that picks an image.
type ProxyConfig struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Selector *struct {
			MatchLabels map[string]string `json:"matchLabels"`
		} `json:"selector"`
		Image *ProxyImage `json:"image"`
	} `json:"spec"`
}

// ProxyImage is Istio's choice of image variant.
type ProxyImage struct {
	ImageType string `json:"imageType"`
}

// ZtunnelNamespaces returns where an istiod Deployment expects ztunnel to run.
func ZtunnelNamespaces(d *appsv1.Deployment) (namespaces []string) {
	for i := range d.Spec.Template.Spec.Containers {
		for account := range strings.SplitSeq(env(&d.Spec.Template.Spec.Containers[i], "CA_TRUSTED_NODE_ACCOUNTS"), ",") {
			if namespace, _, ok := strings.Cut(account, "/"); ok {
				namespaces = append(namespaces, strings.TrimSpace(namespace))
			}
		}
	}
	return namespaces
}
