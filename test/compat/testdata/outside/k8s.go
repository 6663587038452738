package main

import (
	"context"
	"net"
	"time"

	"github.com/remesh-dev/remesh/k8s"
)

// In these interfaces a type parameter stands for an internal type. Such a type may be renamed or moved, but what
// one method returns must still fit the others.

type client[Reducer, Workload, Pod, Namespace, State, Mesh, ControlPlane, Gate, Index, Placement, Snapshot any] interface {
	ControlPlane(context.Context, bool) (*ControlPlane, error)
	DryRun(context.Context, *Reducer, *Workload, Mesh) (*Pod, error)
	FailedCreate(context.Context, *Workload) (string, error)
	Follow(context.Context, *Reducer, *Workload) (*k8s.Follower, error)
	FollowRoutes(context.Context, []Gate, func(*Index, error))
	Greet(context.Context) error
	InCluster() bool
	Lock(context.Context, string, string, time.Time) (*k8s.Lock, error)
	Namespaces(context.Context, *Reducer, []string) (map[string]*Namespace, error)
	NotifyControlPlane(context.Context, *ControlPlane, func())
	Now() time.Time
	PendingCRDs(context.Context) ([]string, error)
	Placement(context.Context, []string, bool) (Placement, error)
	PortForward(context.Context, *Pod, int32) (net.Conn, error)
	ReviewToken(context.Context, string, string) (string, error)
	Routes(context.Context, []Gate, []string) (*Index, error)
	Skew() time.Duration
	Snapshot(context.Context, *Reducer, []string) (*Snapshot, error)
	State(context.Context, string) (State, error)
	Surroundings(*Reducer, bool) *k8s.Surroundings
	Switch(context.Context, string, func(*State)) error
}

type follower[Workload, Pod, Mesh any] interface {
	DryRun(context.Context, Mesh) (*Pod, error)
	Workload() *Workload
}

type lock[Workload, Pod, State, ObjectName, Attempt any] interface {
	CopyBundle(context.Context, ObjectName, []string) ([]string, map[string]error, error)
	Err() error
	Evict(context.Context, *Pod) error
	Record(context.Context, *Workload, bool, string) error
	Release(context.Context) error
	Restart(context.Context, *k8s.Follower, Attempt) (int64, error)
	State(context.Context) (State, error)
	Update(context.Context, func(*State) error) error
}

type surroundings[Namespace, Budget any] interface {
	Of(context.Context, string) (*Namespace, []Budget, error)
}

// holdSignatures does its work when it is compiled.
func holdSignatures[
	Reducer, Workload, Pod, Namespace, State, ControlPlane, Gate, Index, Placement, Snapshot, ObjectName, Attempt, Budget any,
	Mesh ~string,
](
	client[Reducer, Workload, Pod, Namespace, State, Mesh, ControlPlane, Gate, Index, Placement, Snapshot],
	follower[Workload, Pod, Mesh],
	lock[Workload, Pod, State, ObjectName, Attempt],
	surroundings[Namespace, Budget],
) {
}

func useK8s(ctx context.Context) {
	holdSignatures(&k8s.Client{}, &k8s.Follower{}, &k8s.Lock{}, &k8s.Surroundings{})
	var _ *<-chan struct{} = &new(k8s.Follower).Changed
	var _ *<-chan struct{} = &new(k8s.Lock).Lost

	var contexts func(string) []string = k8s.Contexts
	list(contexts(""), "other", "test")
	var defaultNamespace func(string, string) string = k8s.DefaultNamespace
	equal(defaultNamespace("", ""), "shop")
	equal(defaultNamespace("", "other"), "default")

	var connect func(string, string) (*k8s.Client, error) = k8s.Connect
	_, err := connect("", "no-such-context")
	equal(err != nil, true)
	c, err := connect("", "")
	must(err)
	equal(c.InCluster(), false)
	equal(c.Skew(), 0)
	equal(time.Since(c.Now()).Abs() < time.Minute, true)
	must(c.Greet(ctx))
	_, err = c.State(ctx, "remesh-system")
	equal(err != nil, true)
}
