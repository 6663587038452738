package deploy

import (
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
)

// account acts with the shipped account's own token.
type account struct {
	*kubernetes.Clientset
	dynamic dynamic.Interface
	t       *testing.T
}

func shippedAccount(t *testing.T, bed *testbed.Bed, dir string) account {
	t.Helper()
	output(t, kubectl(t, bed, "apply", "-k", dir))
	bed.SyncAdmission()
	bed.Namespace("shop")
	config, err := clientcmd.BuildConfigFromFlags("", bed.KubeconfigFor(home, "remesh"))
	bed.Must(err)
	config.QPS = -1
	return account{kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config), t}
}

func (a account) allowed(what string, err error) {
	a.t.Helper()
	if err != nil {
		a.t.Errorf("it cannot %s: %v", what, err)
	}
}

// refused wants the named rule to be the one that refuses, so that no case passes by being malformed.
func (a account) refused(what, rule string, err error) {
	a.t.Helper()
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), rule) {
		a.t.Errorf("asked to %s, the server said %v; want a refusal with %q", what, err, rule)
	}
}

func (a account) may(verb, group, resource, subresource, namespace, name string) bool {
	a.t.Helper()
	review, err := a.AuthorizationV1().SelfSubjectAccessReviews().Create(a.t.Context(), &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: group, Resource: resource, Subresource: subresource, Namespace: namespace, Name: name,
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		a.t.Fatal(err)
	}
	return review.Status.Allowed
}

func (a account) patch(resource schema.GroupVersionResource, patch string, subresources ...string) error {
	return errOf(a.dynamic.Resource(resource).Namespace("shop").
		Patch(a.t.Context(), "web", types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "remesh"}, subresources...))
}

func errOf[T any](_ T, err error) error { return err }

func apps(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: resource}
}

const (
	byRBAC      = `cannot `
	restartOnly = "remesh may change nothing in a workload but"
	stamp       = `"annotations":{"kubectl.kubernetes.io/restartedAt":"2026-01-31T22:00:00Z"}`
	attempt     = `"metadata":{"annotations":{"remesh.dev/attempt":"{}"}}`
)

var forbiddenPatches = map[string]string{
	"change an image":             `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"other"}]}}}}`,
	"hide that behind a stamp":    `{"spec":{"template":{"metadata":{` + stamp + `},"spec":{"containers":[{"name":"app","image":"other"}]}}}}`,
	"change the pods' account":    `{"spec":{"template":{"spec":{"serviceAccountName":"other"}}}}`,
	"label the pods":              `{"spec":{"template":{"metadata":{"labels":{"a":"b"}}}}}`,
	"annotate the pods":           `{"spec":{"template":{"metadata":{"annotations":{"linkerd.io/inject":"disabled"}}}}}`,
	"slow the rollout":            `{"spec":{"minReadySeconds":5}}`,
	"annotate the workload":       `{"metadata":{"annotations":{"remesh.dev/allow":"downtime"}}}`,
	"drop a workload annotation":  `{"metadata":{"annotations":{"team":null}}}`,
	"drop the workload's labels":  `{"metadata":{"labels":null}}`,
	"give the workload an owner":  `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"x","uid":"x"}]}}`,
	"hold the workload's removal": `{"metadata":{"finalizers":["example.com/hold"]}}`,
}

func TestTheAccountCanRestartAndNothingMore(t *testing.T) {
	bed := testbed.New(t)
	a := shippedAccount(t, bed, root+"deploy/base")
	ctx := t.Context()
	team := testbed.Annotation("team", "shop")
	bed.Deployment("shop", "web", team)
	bed.StatefulSet("shop", "web", team)
	bed.DaemonSet("shop", "web", team)
	bed.ReplicaSet("shop", "web", team, testbed.Replicas(0))
	bed.Pod("shop", "single")
	bed.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "linkerd-identity-issuer"}})

	for _, kind := range []string{"deployments", "statefulsets", "daemonsets", "replicasets"} {
		for what, patch := range forbiddenPatches {
			a.refused(kind+": "+what, restartOnly, a.patch(apps(kind), patch))
		}
		a.allowed(kind+": restart", a.patch(apps(kind), `{`+attempt+`,"spec":{"template":{"metadata":{`+stamp+`}}}}`))
		a.allowed(kind+": drop its record", a.patch(apps(kind), `{"metadata":{"annotations":{"remesh.dev/attempt":null}}}`))
		a.refused(kind+": delete", byRBAC, a.dynamic.Resource(apps(kind)).Namespace("shop").Delete(ctx, "web", metav1.DeleteOptions{}))
	}
	for _, name := range []string{"remesh-restart-only", "remesh-dry-run-only"} {
		bed.Eventually("the server to type-check "+name, func() bool {
			policy, err := bed.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, name, metav1.GetOptions{})
			bed.Must(err)
			if checked := policy.Status.TypeChecking; checked != nil && len(checked.ExpressionWarnings) > 0 {
				t.Errorf("%s: %v", name, checked.ExpressionWarnings)
			}
			return policy.Status.TypeChecking != nil
		})
	}
	a.refused("scale", restartOnly, a.patch(apps("deployments"), `{"spec":{"replicas":0}}`))
	a.refused("scale by the subresource", byRBAC, a.patch(apps("deployments"), `{"spec":{"replicas":0}}`, "scale"))
	a.refused("pause", restartOnly, a.patch(apps("deployments"), `{"spec":{"paused":true}}`))

	secrets := a.CoreV1().Secrets("shop")
	pods := a.CoreV1().Pods("shop")
	a.refused("read a Secret", byRBAC, errOf(secrets.Get(ctx, "linkerd-identity-issuer", metav1.GetOptions{})))
	a.refused("list Secrets", byRBAC, errOf(secrets.List(ctx, metav1.ListOptions{})))
	a.refused("create a real pod", "only as dry runs", errOf(pods.Create(ctx, testbed.Pod("shop", "new"), metav1.CreateOptions{})))
	a.allowed("dry-run a pod", errOf(pods.Create(ctx, testbed.Pod("shop", "new"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})))
	a.refused("delete a pod", byRBAC, pods.Delete(ctx, "single", metav1.DeleteOptions{}))
	a.allowed("evict a pod", pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "single"}}))
	if a.may("create", "", "pods", "exec", "shop", "") || a.may("create", "", "pods", "portforward", "shop", "") ||
		a.may("create", "", "configmaps", "", "shop", "") || a.may("update", "", "configmaps", "", home, "remesh-settings") ||
		a.may("create", "authentication.k8s.io", "tokenreviews", "", "", "") {
		t.Error("the base grants exec, or a right that belongs to a component")
	}
}

func TestTheAccountCanOnlyRestartAnArgoRollout(t *testing.T) {
	crd := filepath.Join(recorded.Dir(t), "crds", "argo-rollouts", "rollout-crd.yaml")
	bed := testbed.New(t)
	a := shippedAccount(t, bed, root+"deploy/base")
	bed.Argo(crd).Rollout("shop", "web", testbed.Annotation("team", "shop"))
	rollouts := schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"}
	for what, patch := range forbiddenPatches {
		a.refused(what, restartOnly, a.patch(rollouts, patch))
	}
	a.refused("scale", restartOnly, a.patch(rollouts, `{"spec":{"replicas":0}}`))
	a.allowed("restart", a.patch(rollouts, `{`+attempt+`,"spec":{"restartAt":"2026-01-31T22:00:00Z"}}`))
}

const withOptionalRights = `
resources: [../base]
components: [../components/port-forward, ../components/trust-bundle, ../components/issuer-secret, ../components/token-review]
`

func TestComponentsGrantOnlyWhatTheirFeatureNeeds(t *testing.T) {
	bed := testbed.New(t)
	a := shippedAccount(t, bed, overlay(t, withOptionalRights))
	ctx := t.Context()
	if !a.may("get", "", "secrets", "", "linkerd", "linkerd-identity-issuer") || !a.may("create", "", "pods", "portforward", "shop", "") {
		t.Error("a component's right is missing")
	}
	if a.may("get", "", "secrets", "", "linkerd", "other") || a.may("list", "", "secrets", "", "linkerd", "") {
		t.Error("issuer-secret opens other Secrets")
	}

	const copiesOnly = "remesh may write only the ConfigMaps labelled"
	configMap := func(namespace, name, isCopy string) *corev1.ConfigMap {
		labels := map[string]string{"remesh.dev/trust-bundle-copy": isCopy}
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}
	}
	create := func(c *corev1.ConfigMap) error {
		return errOf(a.CoreV1().ConfigMaps(c.Namespace).Create(ctx, c, metav1.CreateOptions{}))
	}
	update := func(c *corev1.ConfigMap) error {
		c.Data = map[string]string{"ca.crt": "new"}
		return errOf(a.CoreV1().ConfigMaps(c.Namespace).Update(ctx, c, metav1.UpdateOptions{}))
	}
	bed.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "theirs"}})
	a.allowed("make a copy", create(configMap("shop", "bundle", "true")))
	a.allowed("repair a copy", update(configMap("shop", "bundle", "true")))
	a.allowed("keep its state", create(configMap(home, "remesh-state", "")))
	a.refused("make another ConfigMap", copiesOnly, create(configMap("shop", "remesh-state", "")))
	a.refused("take over a ConfigMap", copiesOnly, update(configMap("shop", "theirs", "true")))
}
