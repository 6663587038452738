// Package rig runs the built binary against the test bed, as the service account that deploy/ ships.
package rig

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed"
)

// The shipped account.
const (
	Namespace = "remesh-system"
	Account   = "remesh"
	User      = "system:serviceaccount:" + Namespace + ":" + Account
)

// Rig is a cluster with deploy/base applied, and a way to run remesh in it.
type Rig struct {
	*testbed.Bed
	T testing.TB
	// Env is the environment of every run, to which tests may append; later entries win. It names the
	// shipped account's kubeconfig and turns probes off.
	Env []string
}

// New gives the test a cluster with deploy/base and the rights of the named components, such as "port-forward".
func New(t testing.TB, components ...string) *Rig {
	t.Helper()
	Binary(t)
	r := &Rig{Bed: testbed.New(t), T: t}
	manifests := []string{r.Kustomize("deploy/base")}
	for _, component := range components {
		manifests = append(manifests, r.Kustomize("deploy/components/"+component))
	}
	r.Apply(strings.Join(manifests, "\n---\n"))
	r.AwaitRight(User, authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods"})
	r.Env = []string{"KUBECONFIG=" + r.KubeconfigFor(Namespace, Account), "REMESH_PROBE=off"}
	return r
}

// For returns the same cluster, reporting to a subtest.
func (r *Rig) For(t testing.TB) *Rig {
	return &Rig{Bed: r.Bed.For(t), T: t, Env: slices.Clone(r.Env)}
}

var rendered sync.Map

// Kustomize renders a directory of the repository.
func (r *Rig) Kustomize(dir string) string {
	r.T.Helper()
	if text, done := rendered.Load(dir); done {
		return text.(string)
	}
	var stderr strings.Builder
	cmd := exec.Command(r.Kubectl, "kustomize", Path(r.T, dir))
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.T.Fatalf("kustomize %s: %v\n%s", dir, err, &stderr)
	}
	rendered.Store(dir, string(out))
	return string(out)
}

// Allowed asks the API server whether a user has a right.
func (r *Rig) Allowed(user string, right authorizationv1.ResourceAttributes) bool {
	r.T.Helper()
	review, err := r.Client.AuthorizationV1().SubjectAccessReviews().Create(r.T.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &right},
	}, metav1.CreateOptions{})
	r.Must(err)
	return review.Status.Allowed
}

// AwaitRight waits until a role that was just bound is in force.
func (r *Rig) AwaitRight(user string, right authorizationv1.ResourceAttributes) {
	r.T.Helper()
	r.Eventually("the right to "+right.Verb+" "+right.Resource, func() bool { return r.Allowed(user, right) })
}

// Patches returns the workloads that remesh patched since the audit log was reset, as "namespace/resource/name",
// in order and with repeats.
func (r *Rig) Patches() []string {
	r.T.Helper()
	names := []string{}
	for _, entry := range r.Writes("deployments", "statefulsets", "daemonsets", "replicasets", "rollouts") {
		names = append(names, entry.Namespace+"/"+entry.Resource+"/"+entry.Name)
	}
	return names
}
