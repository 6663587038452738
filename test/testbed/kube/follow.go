package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Source is a client for one resource, whose lists have type L.
type Source[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Follow calls handle for every object and then for every change, in order, until ctx ends. Unlike
// an informer it logs nothing, and is back at once when the API server has been restarted.
func Follow[T metav1.Object, L runtime.Object](ctx context.Context, source Source[L], handle func(object T, gone bool)) {
	f := follower[T, L]{source: source, handle: handle}
	for {
		if version, err := f.list(ctx); err == nil {
			f.watch(ctx, version)
		}
		if !sleep(ctx, 100*time.Millisecond) {
			return
		}
	}
}

type follower[T metav1.Object, L runtime.Object] struct {
	source Source[L]
	handle func(object T, gone bool)
	known  map[types.UID]T
}

func (f *follower[T, L]) list(ctx context.Context) (version string, err error) {
	list, err := f.source.List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	current := map[types.UID]T{}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(T)
		current[object.GetUID()] = object
		return nil
	})
	if err != nil {
		return "", err
	}
	for uid, object := range f.known {
		if _, ok := current[uid]; !ok {
			f.handle(object, true)
		}
	}
	f.known = current
	for _, object := range current {
		f.handle(object, false)
	}
	return meta.NewAccessor().ResourceVersion(list)
}

func (f *follower[T, L]) watch(ctx context.Context, version string) {
	watcher, err := f.source.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(T)
		if !ok || event.Type == watch.Error {
			return
		}
		if event.Type == watch.Deleted {
			delete(f.known, object.GetUID())
		} else {
			f.known[object.GetUID()] = object
		}
		f.handle(object, event.Type == watch.Deleted)
	}
}
