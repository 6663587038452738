package pass_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/kubelet"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	converged  = contract.Converged
	incomplete = contract.Incomplete
	failed     = contract.OutcomeFailed

	oldProxy, newProxy = linkerd.OldVersion, linkerd.NewVersion
)

// shop is a cluster with Linkerd and one meshed namespace.
type shop struct {
	*rig.Rig
	mesh *testbed.Linkerd
}

func newShop(t *testing.T, deployments ...string) *shop {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	s := &shop{Rig: r, mesh: r.Linkerd(linkerd.Options{})}
	s.Namespace("shop", testbed.LinkerdEnabled())
	for _, name := range deployments {
		s.Deployment("shop", name)
	}
	return s
}

// upgrade makes every workload stale, once all are up.
func (s *shop) upgrade() {
	s.T.Helper()
	s.Settle()
	s.mesh.Upgrade(newProxy)
	s.ClearPodEvents()
}

// hold keeps the new pods of the named workloads, or of all, from starting until release is called.
func (s *shop) hold(names ...string) (release func()) {
	rule := "hold " + strings.Join(names, " ")
	s.SetRule(rule, testbed.In("shop", names...), testbed.Behavior{Hold: true})
	return func() { s.ClearRule(rule) }
}

// awaitRolling waits until n workloads have a new pod.
func (s *shop) awaitRolling(n int) {
	s.T.Helper()
	s.Eventually(fmt.Sprint(n, " workloads to roll"), func() bool { return len(s.rolled()) >= n })
}

// rolled names the workloads that got a new pod since the upgrade, in the order in which they did.
func (s *shop) rolled() (names []string) {
	s.T.Helper()
	for _, w := range s.PodEvents().In("shop").At(kubelet.Created).Workloads() {
		names = append(names, w.Name)
	}
	return names
}

func (s *shop) awaitLog(p *rig.Process, text string) {
	s.T.Helper()
	s.Eventually("remesh to log "+text, func() bool { return strings.Contains(p.Stderr(), text) })
}

func (s *shop) expectProxies(tag string, names ...string) {
	s.T.Helper()
	for _, name := range names {
		s.Same("proxies of "+name, s.ProxyTags("shop", name), tag)
	}
}

func (s *shop) deployment(name string) *appsv1.Deployment {
	s.T.Helper()
	d, err := s.Client.AppsV1().Deployments("shop").Get(s.T.Context(), name, metav1.GetOptions{})
	s.Must(err)
	return d
}

func (s *shop) events(reason string) (names []string) {
	s.T.Helper()
	list, err := s.Client.CoreV1().Events("shop").List(s.T.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
	s.Must(err)
	for _, event := range list.Items {
		names = append(names, event.InvolvedObject.Name)
	}
	return names
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%s-%02d", prefix, i))
	}
	return names
}

// with gives each name the same result, in the form that Expect takes.
func with(result string, names ...string) (lines []string) {
	for _, name := range names {
		lines = append(lines, name+" "+result)
	}
	return lines
}

func without(names []string, gone ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(gone, name) })
}

func event(id, kind, data string) string {
	return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":%q,"datacontenttype":"application/json","data":%s}`, id, kind, data)
}

func strategy(surge, unavailable int32) testbed.Option {
	return testbed.Edit(func(d *appsv1.Deployment) {
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(surge)), MaxUnavailable: new(intstr.FromInt32(unavailable))}
	})
}

func named(name string) testbed.Filter { return func(p *corev1.Pod) bool { return p.Name == name } }

func copyProxy(from *corev1.Pod) testbed.Option {
	return testbed.PodSpec(func(spec *corev1.PodSpec) {
		proxy := testbed.Proxy(from).DeepCopy()
		proxy.VolumeMounts = nil
		spec.InitContainers = append(spec.InitContainers, *proxy)
	})
}

// closedWindow is one that is hours away.
func closedWindow() string {
	now := time.Now().UTC()
	return now.Add(3*time.Hour).Format("15:04") + "-" + now.Add(4*time.Hour).Format("15:04")
}

func (s *shop) labelNode(name, labels string) {
	s.T.Helper()
	_, err := s.Client.CoreV1().Nodes().Patch(s.T.Context(), name, types.MergePatchType, []byte(`{"metadata":{"labels":`+labels+`}}`), metav1.PatchOptions{})
	s.Must(err)
}

// verifyTarget lets a workload elsewhere be the canary, so that the next pass starts at full speed.
func (s *shop) verifyTarget() {
	s.T.Helper()
	s.Namespace("canary")
	s.Deployment("canary", "canary")
	s.Settle("canary")
	s.EditNamespace("canary", testbed.LinkerdEnabled())
	s.Expect(s.Run("-n", "canary"), converged, "canary restarted")
	s.ResetAudit()
}

// revoke takes a verb on a resource from the shipped account.
func (s *shop) revoke(right authorizationv1.ResourceAttributes) {
	s.T.Helper()
	roles := s.Client.RbacV1().ClusterRoles()
	list, err := roles.List(s.T.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=remesh"})
	s.Must(err)
	for _, role := range list.Items {
		for i, rule := range role.Rules {
			if slices.Contains(rule.Resources, right.Resource) {
				role.Rules[i].Verbs = append(without(rule.Verbs, right.Verb), "none")
			}
		}
		_, err := roles.Update(s.T.Context(), &role, metav1.UpdateOptions{})
		s.Must(err)
	}
	s.Eventually("the right to go", func() bool { return !s.Allowed(rig.User, right) })
}
