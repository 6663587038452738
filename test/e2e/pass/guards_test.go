package pass_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
)

var (
	recreate = testbed.Edit(func(d *appsv1.Deployment) {
		d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	})
	onDelete = testbed.Edit(func(set *appsv1.StatefulSet) {
		set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	})
	pauseRollouts = testbed.Edit(func(d *appsv1.Deployment) { d.Spec.Paused = true })
)

func mounts(claim string) testbed.Option {
	return testbed.PodSpec(func(spec *corev1.PodSpec) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{
			Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
		})
	})
}

func onePerNode(app string) testbed.Option {
	return testbed.PodSpec(func(spec *corev1.PodSpec) {
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
		}}}}
	})
}

// operated gives a Deployment a controller of its own.
func (s *shop) operated() testbed.Option {
	owner, err := s.Client.CoreV1().ConfigMaps("shop").Create(s.T.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "operator"}}, metav1.CreateOptions{})
	s.Must(err)
	return testbed.Edit(func(d *appsv1.Deployment) {
		d.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
	})
}

func TestGuardsHoldBackWhatARestartWouldHarm(t *testing.T) {
	s := newShop(t, "paused", "rolling", "sick", "typo")
	s.Create(testbed.Claim("shop", "once", corev1.ReadWriteOnce), testbed.Claim("shop", "many", corev1.ReadWriteMany))
	s.StatefulSet("shop", "manual", onDelete)
	s.StatefulSet("shop", "staged", testbed.Edit(func(set *appsv1.StatefulSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
	}))
	s.StatefulSet("shop", "single", testbed.Replicas(1))
	s.Deployment("shop", "recreate", recreate, testbed.Replicas(2))
	s.Deployment("shop", "reckless", strategy(0, 2), testbed.Replicas(2))
	s.Deployment("shop", "volume", mounts("once"))
	s.Deployment("shop", "port", testbed.PodSpec(func(spec *corev1.PodSpec) {
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 8080}}
	}))
	s.Deployment("shop", "crowded", testbed.Replicas(3), onePerNode("crowded"))
	s.Deployment("shop", "operated", s.operated(), testbed.Replicas(2))
	s.Pod("shop", "bare")
	s.Deployment(rig.Namespace, "remesh", testbed.Label("app.kubernetes.io/name", "remesh"), restricted)
	s.Deployment("shop", "shared", mounts("many"))
	s.Deployment("shop", "roomy", testbed.Replicas(2), onePerNode("roomy"))
	s.DaemonSet("shop", "agent")
	s.upgrade()
	s.EditNamespace(rig.Namespace, testbed.LinkerdEnabled(), testbed.Label("config.linkerd.io/admission-webhooks", ""))
	s.EditDeployment("shop", "paused", pauseRollouts)
	s.EditDeployment("shop", "typo", testbed.Annotation("remesh.dev/wave", "first"))
	s.SetRule("sick", testbed.In("shop", "sick"), testbed.Behavior{Unready: testbed.AppContainer})
	s.hold("rolling")
	s.EditDeployment("shop", "rolling", testbed.PodLabel("release", "2"))
	s.awaitRolling(1)

	held := slices.Concat(
		with("blocked downtime", "single", "recreate", "reckless"), with("blocked will-stall", "volume", "port", "crowded"),
		[]string{
			"paused blocked paused", "rolling deferred rollout-in-progress", "sick deferred unhealthy", "typo blocked rejected",
			"manual blocked on-delete", "staged blocked partition", "operated blocked operator-owned", "bare blocked bare-pod", "remesh skipped opted-out",
		})
	run := s.Run()
	s.Expect(run, incomplete, append(held, with("restarted", "shared", "roomy", "agent")...)...)
	s.ExpectPatched("shared", "roomy", "agent")
	s.Same("workloads with new pods", s.rolled(), "rolling", "shared", "roomy", "agent")
	if kind := run.Workload("bare").Kind; kind != "Pod" {
		t.Errorf("a bare pod is listed as kind %s", kind)
	}

	s.EditNamespace("shop", testbed.Annotation("remesh.dev/allow", "Downtime, will_stall"))
	s.EditDeployment("shop", "reckless", testbed.Annotation("remesh.dev/allow", "unmesh"))
	s.Expect(s.Run("-l", "app in (single,recreate,reckless,port)"), incomplete,
		append(with("restarted", "single", "recreate", "port"), "reckless blocked downtime")...)
}

// restricted fits a pod to the restricted Pod Security level.
var restricted = testbed.PodSpec(func(spec *corev1.PodSpec) {
	spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), RunAsNonRoot: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
})

func TestEachWorkloadIsJudgedAgainJustBeforeItsRestart(t *testing.T) {
	s := newShop(t, "a-canary", "deleted", "fixed", "paused", "skipped", "web")
	s.Namespace("other", testbed.LinkerdEnabled())
	s.Deployment("other", "z-excused")
	s.StatefulSet("shop", "guarded")
	s.upgrade()
	s.EditNamespace("other", testbed.Annotation("remesh.dev/wave", "1"))
	release := s.hold("a-canary")

	p := s.StartRun()
	s.awaitRolling(1)
	s.Must(s.Client.AppsV1().Deployments("shop").Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
	s.EditDeployment("shop", "paused", pauseRollouts)
	s.EditDeployment("shop", "skipped", testbed.Annotation("remesh.dev/skip", "true"))
	s.EditNamespace("other", testbed.Annotation("remesh.dev/skip", "true"))
	s.budget("none", 0, "guarded")
	s.EditDeployment("shop", "fixed", testbed.PodLabel("release", "2"))
	s.Eventually("the redeployment", func() bool { return slices.Equal(s.ProxyTags("shop", "fixed"), []string{newProxy}) })
	release()

	s.Expect(p.Wait(), incomplete, "a-canary restarted", "web restarted", "paused blocked paused", "skipped skipped opted-out",
		"z-excused skipped opted-out", "guarded deferred disruption-budget")
	s.ExpectPatched("a-canary", "web")
}

func (s *shop) budget(name string, maxUnavailable int32, apps ...string) {
	s.T.Helper()
	s.Create(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: new(intstr.FromInt32(maxUnavailable)),
			Selector:       &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: apps}}},
		},
	})
}

func TestDisruptionBudgetsAreHonoured(t *testing.T) {
	s := newShop(t, "surging")
	shared := []string{"one", "two", "three"}
	for _, name := range shared {
		s.StatefulSet("shop", name)
	}
	s.StatefulSet("shop", "tight")
	s.upgrade()
	s.verifyTarget()
	s.budget("shared", 1, shared...)
	s.budget("none", 0, "tight", "surging")

	s.Expect(s.Run(), incomplete, append(with("restarted", append(shared, "surging")...), "tight deferred disruption-budget")...)
	s.ExpectPatched(append(shared, "surging")...)
	if most := s.PodEvents().Of(shared...).MostRolling(); most != 1 {
		t.Errorf("%d workloads under one budget rolled at once", most)
	}
}
