package controlplane

import (
	"context"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// maxOperations is etcd's limit on one transaction.
const maxOperations = 128

type storeOperation struct {
	Put storeRequest `json:"request_put"`
}

// StopControllers ends the controller manager and the scheduler.
func (c *ControlPlane) StopControllers() {
	c.scheduler.kill()
	c.controllerManager.kill()
}

// Plant writes namespaces, pods and the kinds of apps/v1 straight into etcd, as the API server would store them.
func (c *ControlPlane) Plant(ctx context.Context, objects []runtime.Object) error {
	for batch := range slices.Chunk(objects, maxOperations) {
		var transaction storeRequest
		for _, object := range batch {
			put, err := stored(object)
			if err != nil {
				return fmt.Errorf("encode a %T: %w", object, err)
			}
			transaction.Success = append(transaction.Success, storeOperation{put})
		}
		if _, err := c.store.call(ctx, "txn", transaction); err != nil {
			return err
		}
	}
	return nil
}

func stored(object runtime.Object) (storeRequest, error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return storeRequest{}, err
	}
	names, err := meta.Accessor(object)
	if err != nil {
		return storeRequest{}, err
	}
	object.GetObjectKind().SetGroupVersionKind(kinds[0])
	plural, _ := meta.UnsafeGuessKindToResource(kinds[0])
	value, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), object)
	return storeRequest{Key: []byte(path.Join("/registry", plural.Resource, names.GetNamespace(), names.GetName())), Value: value}, err
}
