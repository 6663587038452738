package istio

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

var proxyConfigs = schema.GroupVersionResource{Group: "networking.istio.io", Version: "v1beta1", Resource: "proxyconfigs"}

const proxyConfigCRD = `{
  "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
  "metadata": {"name": "proxyconfigs.networking.istio.io", "labels": {"app.kubernetes.io/part-of": "istio"}},
  "spec": {
    "group": "networking.istio.io", "scope": "Namespaced", "names": {"kind": "ProxyConfig", "plural": "proxyconfigs"},
    "versions": [{
      "name": "v1beta1", "served": true, "storage": true,
      "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
    }]
  }
}`

// ProxyConfig is the spec of a ProxyConfig resource.
type ProxyConfig struct {
	// Selector narrows it to some pods of its namespace.
	Selector             *metav1.LabelSelector `json:"selector,omitempty"`
	Concurrency          *int32                `json:"concurrency,omitempty"`
	EnvironmentVariables map[string]string     `json:"environmentVariables,omitempty"`
	Image                Image                 `json:"image,omitzero"`
}

type proxyConfigObject struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     ProxyConfig       `json:"spec"`
}

// SetProxyConfig writes a ProxyConfig. Its CRD is installed on first use, since few tests need it.
func (m *Mesh) SetProxyConfig(ctx context.Context, namespace, name string, spec ProxyConfig) error {
	options := metav1.PatchOptions{FieldManager: "testbed", Force: new(true)}
	_, err := m.dynamic.Resource(kube.CRDs).Patch(ctx, proxyConfigs.GroupResource().String(), types.ApplyPatchType, []byte(proxyConfigCRD), options)
	if err != nil {
		return fmt.Errorf("install the ProxyConfig CRD: %w", err)
	}
	if err := kube.AwaitCRD(ctx, m.dynamic, proxyConfigs.GroupResource().String()); err != nil {
		return err
	}
	object, err := json.Marshal(proxyConfigObject{
		TypeMeta: metav1.TypeMeta{APIVersion: proxyConfigs.GroupVersion().String(), Kind: "ProxyConfig"},
		Metadata: metav1.ObjectMeta{Name: name}, Spec: spec,
	})
	if err != nil {
		return err
	}
	_, err = m.dynamic.Resource(proxyConfigs).Namespace(namespace).Patch(ctx, name, types.ApplyPatchType, object, options)
	return err
}

// settings layers everything that configures one pod's proxy, weakest first.
func (m *Mesh) settings(ctx context.Context, pod *corev1.Pod, mesh MeshConfig) (ProxySettings, error) {
	var meshWide, namespaceWide, annotated, selected ProxySettings
	if err := yaml.Unmarshal([]byte(pod.Annotations["proxy.istio.io/config"]), &annotated); err != nil {
		return ProxySettings{}, admission.Denial("invalid value for annotation 'proxy.istio.io/config': " + err.Error())
	}
	objects, err := m.listProxyConfigs(ctx)
	for _, object := range objects {
		spec := object.Spec
		namespace := object.Metadata.Namespace
		settings := ProxySettings{Concurrency: spec.Concurrency, ProxyMetadata: spec.EnvironmentVariables, Image: spec.Image}
		switch {
		case spec.Selector == nil && namespace == mesh.RootNamespace:
			meshWide = settings
		case spec.Selector == nil && namespace == pod.Namespace:
			namespaceWide = settings
		case namespace == pod.Namespace && labels.SelectorFromSet(spec.Selector.MatchLabels).Matches(labels.Set(pod.Labels)):
			selected = settings
		}
	}
	return mesh.DefaultConfig.overlay(meshWide).overlay(namespaceWide).overlay(annotated).overlay(selected), err
}

func (m *Mesh) listProxyConfigs(ctx context.Context) ([]proxyConfigObject, error) {
	list, err := m.dynamic.Resource(proxyConfigs).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, kube.IgnoreNotFound(err)
	}
	objects := make([]proxyConfigObject, len(list.Items))
	for i, item := range list.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
