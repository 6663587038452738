package testbed_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	return testbed.New(t)
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func kubectl(t *testing.T, bed *testbed.Bed, args ...string) string {
	t.Helper()
	args = append([]string{"--kubeconfig", bed.Kubeconfig(), "--cache-dir", t.TempDir()}, args...)
	out, err := exec.CommandContext(t.Context(), bed.Kubectl, args...).Output()
	bed.Must(err)
	return string(out)
}

const awkwardObjects = `
# Only a comment.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: example.com/v1
kind: Thing
metadata: {name: stuck, namespace: shop, finalizers: [example.com/never]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: left-over}
`

func TestResetLeavesAnEmptyClusterThatTakesTheSameNames(t *testing.T) {
	bed := newBed(t)
	inventory := func() string {
		return kubectl(t, bed, "get", "-A", "-o", "name",
			"namespaces,nodes,pods,replicasets,pv,pvc,crds,clusterroles,mutatingwebhookconfigurations,configmaps")
	}
	empty := inventory()
	for range 2 {
		bed.Linkerd(linkerd.Options{HA: true})
		bed.Istio(istio.Options{})
		bed.Namespace("shop", testbed.LinkerdEnabled())
		bed.Apply(awkwardObjects)
		bed.Deployment("shop", "web", testbed.Replicas(5))
		bed.StatefulSet("shop", "db", testbed.ClaimTemplate("data"))
		bed.DaemonSet("shop", "agent")
		bed.ReplicaSet("shop", "loose")
		bed.Job("default", "batch")
		bed.Pod("default", "bare")
		bed.Settle()
		want(t, "pods of the DaemonSet", len(bed.Pods("shop", "agent")), 3)
		bed.SetRule("stuck", testbed.All(), testbed.Behavior{Hold: true, HoldStop: true})
		kubectl(t, bed, "cordon", "node-1")
		bed.AddNode("extra", "v1.32.4")
		bed.EditDeployment("shop", "web", testbed.Replicas(30))

		began := time.Now()
		bed.Must(bed.Reset(t.Context()))
		t.Logf("reset in %s", time.Since(began))
		want(t, "objects after a reset", inventory(), empty)
		want(t, "pod events after a reset", len(bed.PodEvents()), 0)
	}
}

func TestAuditShowsTheProductsRequests(t *testing.T) {
	bed := newBed(t)
	bed.Namespace("shop")
	bed.Pod("shop", "bare")
	bed.Settle("shop")
	clientFor := func(kubeconfig, agent string) *kubernetes.Clientset {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		bed.Must(err)
		config.UserAgent = agent
		return kubernetes.NewForConfigOrDie(config)
	}
	ctx := t.Context()
	dry := []string{metav1.DryRunAll}
	admin := clientFor(bed.Kubeconfig(), "remesh/test").CoreV1()
	note := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "note"}}
	_, err := admin.ConfigMaps("shop").Create(ctx, note, metav1.CreateOptions{DryRun: dry})
	bed.Must(err)
	_, err = admin.ConfigMaps("shop").Create(ctx, note, metav1.CreateOptions{})
	bed.Must(err)
	bed.Must(admin.Pods("shop").EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "bare"}, DeleteOptions: &metav1.DeleteOptions{DryRun: dry}}))
	bed.Must(clientFor(bed.Kubeconfig(), "someone-else").CoreV1().ConfigMaps("shop").Delete(ctx, "note", metav1.DeleteOptions{}))
	_, err = clientFor(bed.KubeconfigFor("shop", "robot"), "remesh/test").CoreV1().Pods("shop").List(ctx, metav1.ListOptions{})
	want(t, "an account without rights is refused", apierrors.IsForbidden(err), true)

	got := bed.Audit()
	for i := range got {
		got[i].Time = time.Time{}
		got[i].URI = ""
	}
	expected := []testbed.AuditEntry{
		{Verb: "create", Resource: "configmaps", Namespace: "shop", Name: "note", DryRun: true, User: "admin", Code: 201},
		{Verb: "create", Resource: "configmaps", Namespace: "shop", Name: "note", User: "admin", Code: 201},
		{Verb: "create", Resource: "pods", Subresource: "eviction", Namespace: "shop", Name: "bare", DryRun: true, User: "admin", Code: 201},
		{Verb: "list", Resource: "pods", Namespace: "shop", User: "system:serviceaccount:shop:robot", Code: 403},
	}
	if !slices.Equal(got, expected) {
		t.Errorf("got %#v\nwant %#v", got, expected)
	}
	want(t, "writes", len(bed.Writes()), 1)
	bed.ResetAudit()
	want(t, "entries after a reset", len(bed.Audit()), 0)
}

func TestRolloutsGoOnAfterTheAPIServerRestarts(t *testing.T) {
	bed := newBed(t)
	bed.Namespace("shop")
	bed.Deployment("shop", "web")
	bed.Settle("shop")
	watcher, err := bed.Client.CoreV1().Secrets("shop").Watch(t.Context(), metav1.ListOptions{})
	bed.Must(err)
	defer watcher.Stop()
	bed.RestartAPIServer()
	for event := range watcher.ResultChan() {
		t.Logf("the broken watch ended with %s", event.Type)
	}
	bed.EditDeployment("shop", "web", testbed.Replicas(2), testbed.PodLabel("round", "2"))
	bed.Settle("shop")
	want(t, "new pods", strings.Count(kubectl(t, bed, "get", "pods", "-n", "shop", "-l", "round=2", "-o", "name"), "\n"), 2)
}

const restrictions = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-probes}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "object.metadata.name != 'probe'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-probes}
spec: {policyName: no-probes, validationActions: [Deny]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: full}
spec: {hard: {pods: "1"}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
`

func TestRestrictionsHoldFromApplyUntilReset(t *testing.T) {
	bed := newBed(t)
	bed.Deployment("default", "web")
	bed.Settle("default")
	bed.Apply(restrictions)
	budget, err := bed.Client.PolicyV1().PodDisruptionBudgets("default").Get(t.Context(), "web", metav1.GetOptions{})
	bed.Must(err)
	want(t, "disruptions allowed", budget.Status.DisruptionsAllowed, 1)
	_, err = dryRun(t, bed, testbed.Pod("default", "probe"))
	want(t, "refused by the policy", apierrors.IsInvalid(err), true)
	_, err = dryRun(t, bed, testbed.Pod("default", "other"))
	want(t, "refused by the quota", apierrors.IsForbidden(err), true)
	bed.Must(bed.Reset(t.Context()))
	_, err = dryRun(t, bed, testbed.Pod("default", "probe"))
	want(t, "error after a reset", err, nil)
}
