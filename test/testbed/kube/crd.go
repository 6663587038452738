package kube

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// CRDs is the resource of custom resource definitions.
var CRDs = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// AwaitCRD waits until a definition is Established and its objects can be listed.
func AwaitCRD(ctx context.Context, client dynamic.Interface, name string) error {
	return Until(ctx, "CRD "+name, func(ctx context.Context) error {
		object, err := client.Resource(CRDs).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var crd struct {
			Status struct {
				Conditions     []metav1.Condition `json:"conditions"`
				StoredVersions []string           `json:"storedVersions"`
			} `json:"status"`
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd); err != nil {
			return err
		}
		if !meta.IsStatusConditionTrue(crd.Status.Conditions, "Established") || len(crd.Status.StoredVersions) == 0 {
			return errors.New("it is not Established")
		}
		resource := schema.ParseGroupResource(name).WithVersion(crd.Status.StoredVersions[0])
		_, err = client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
}
