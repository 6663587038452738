package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/remesh-dev/remesh/test/testbed/admission"
	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Apply applies the documents of a YAML manifest on the server, in order. When it returns, their
// namespaces take pods, their CRDs are Established, and their mutating webhooks, policy bindings,
// quotas and disruption budgets are in force.
func (c *Cluster) Apply(ctx context.Context, manifest string) error {
	documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096)
	for bound := false; ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return c.syncPolicies(ctx, bound)
		}
		if err != nil {
			return fmt.Errorf("read the manifest: %w", err)
		}
		if len(object.Object) == 0 {
			continue
		}
		err = c.write(ctx, object, func(resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
			return resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "testbed", Force: true})
		})
		if err != nil {
			return err
		}
		bound = bound || object.GetKind() == policyBinding
	}
}

const policyBinding = "ValidatingAdmissionPolicyBinding"

// syncPolicies takes up to a second, so it is done once for all the bindings of a call.
func (c *Cluster) syncPolicies(ctx context.Context, bound bool) error {
	if !bound {
		return nil
	}
	return admission.SyncPolicies(ctx, c.Client)
}

// InstallCRDs applies files of custom resource definitions.
func (c *Cluster) InstallCRDs(ctx context.Context, paths ...string) error {
	for _, path := range paths {
		manifest, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, string(manifest)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// Create creates typed objects of the built-in kinds, in order, with the same promises as Apply.
func (c *Cluster) Create(ctx context.Context, objects ...runtime.Object) error {
	bound := false
	for _, typed := range objects {
		object := &unstructured.Unstructured{}
		if err := scheme.Scheme.Convert(typed, object, nil); err != nil {
			return err
		}
		err := c.write(ctx, object, func(resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
			return resource.Create(ctx, object, metav1.CreateOptions{})
		})
		if err != nil {
			return err
		}
		bound = bound || object.GetKind() == policyBinding
	}
	return c.syncPolicies(ctx, bound)
}

func (c *Cluster) write(ctx context.Context, object *unstructured.Unstructured, send func(dynamic.ResourceInterface) (*unstructured.Unstructured, error)) error {
	resource, err := c.resourceOf(ctx, object)
	if err == nil {
		_, err = send(resource)
	}
	if err != nil {
		return fmt.Errorf("write %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	switch object.GetKind() {
	case "Namespace":
		return kube.EnsureServiceAccount(ctx, c.Client, object.GetName(), "default")
	case "CustomResourceDefinition":
		return kube.AwaitCRD(ctx, c.Dynamic, object.GetName())
	case "MutatingWebhookConfiguration":
		return admission.Sync(ctx, c.Client)
	case "ResourceQuota", "PodDisruptionBudget":
		return awaitStatus(ctx, resource, object.GetName())
	}
	return nil
}

// awaitStatus waits for a controller to work out a quota or a budget, which until then is not in force.
func awaitStatus(ctx context.Context, resource dynamic.ResourceInterface, name string) error {
	return kube.Until(ctx, "the status of "+name, func(ctx context.Context) error {
		object, err := resource.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var seen struct {
			Spec struct {
				Hard corev1.ResourceList `json:"hard"`
			} `json:"spec"`
			Status struct {
				Hard               corev1.ResourceList `json:"hard"`
				ObservedGeneration int64               `json:"observedGeneration"`
			} `json:"status"`
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &seen); err != nil {
			return err
		}
		if !equality.Semantic.DeepEqual(seen.Spec.Hard, seen.Status.Hard) || seen.Status.ObservedGeneration < object.GetGeneration() {
			return errors.New("it trails the spec")
		}
		return nil
	})
}

func (c *Cluster) resourceOf(ctx context.Context, object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	// Discovery trails a new CRD by a moment, but a misspelt kind should not take long to fail.
	ctx, cancel := context.WithTimeout(ctx, kube.Patience/6)
	defer cancel()
	kind := object.GroupVersionKind()
	var mapping *meta.RESTMapping
	err := kube.Until(ctx, "its kind to be served", func(context.Context) (err error) {
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			c.mapper.Reset()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic.Resource(mapping.Resource), nil
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)), nil
}

// EditNamespace applies options to a namespace, and returns once webhooks see its new labels.
func (c *Cluster) EditNamespace(ctx context.Context, name string, options ...Option) error {
	var selector *metav1.LabelSelector
	err := kube.Update(ctx, c.Client.CoreV1().Namespaces(), name, func(namespace *corev1.Namespace) {
		before := namespace.DeepCopy().Labels
		selector = &metav1.LabelSelector{MatchLabels: build(namespace, options).Labels}
		for key := range before {
			if _, kept := namespace.Labels[key]; !kept {
				selector.MatchExpressions = append(selector.MatchExpressions,
					metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpDoesNotExist})
			}
		}
	})
	if err != nil {
		return err
	}
	return admission.SyncNamespace(ctx, c.Client, name, selector)
}
