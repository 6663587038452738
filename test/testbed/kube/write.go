package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Store is a typed client for one resource.
type Store[T metav1.Object] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

// Put creates the object, or replaces the one of that name.
func Put[T metav1.Object](ctx context.Context, store Store[T], object T) error {
	for {
		old, err := store.Get(ctx, object.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			object.SetResourceVersion("")
			_, err = store.Create(ctx, object, metav1.CreateOptions{})
		} else if err == nil {
			object.SetResourceVersion(old.GetResourceVersion())
			_, err = store.Update(ctx, object, metav1.UpdateOptions{})
		}
		if err == nil {
			return nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("write %s: %w", object.GetName(), err)
		}
	}
}

// Update reads an object, edits it and writes it back, again if someone else wrote in between.
func Update[T metav1.Object](ctx context.Context, store Store[T], name string, edit func(T)) error {
	for {
		object, err := store.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			edit(object)
			_, err = store.Update(ctx, object, metav1.UpdateOptions{})
		}
		if err == nil {
			return nil
		}
		if !apierrors.IsConflict(err) {
			return fmt.Errorf("update %s: %w", name, err)
		}
	}
}

// PutNamespace writes a namespace and its default service account, without which pods are refused.
func PutNamespace(ctx context.Context, client kubernetes.Interface, namespace *corev1.Namespace) error {
	if err := Put(ctx, client.CoreV1().Namespaces(), namespace); err != nil {
		return err
	}
	return EnsureServiceAccount(ctx, client, namespace.Name, "default")
}

// EnsureServiceAccount creates a service account unless it exists.
func EnsureServiceAccount(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := client.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create service account %s/%s: %w", namespace, name, err)
	}
	return nil
}

// IgnoreNotFound drops the error of deleting what is already gone.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
