package testbed

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
)

// Still stops the controllers, the scheduler and the kubelet for good, so that objects stay as they are written.
// Like Plant, it needs a cluster from Start.
func (c *Cluster) Still() {
	c.cancel()
	c.running.Wait()
	c.servers.(*ownServers).plane.StopControllers()
}

// Plant writes namespaces, pods and the kinds of apps/v1 straight into etcd, with their UIDs and status.
// Nothing checks them. It fills a Still cluster many times faster than the API can.
func (c *Cluster) Plant(ctx context.Context, objects []runtime.Object) error {
	return c.servers.(*ownServers).plane.Plant(ctx, objects)
}
