package istio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

const (
	injectorName = "istio-sidecar-injector"
	revisionKey  = "istio.io/rev"
	injectKey    = "sidecar.istio.io/inject"
)

func chartLabels(revision string) map[string]string {
	return map[string]string{
		"app.kubernetes.io/name": "istiod", "app.kubernetes.io/part-of": "istio", "operator.istio.io/component": "Pilot",
		"release": suffixed("istiod", revision), revisionKey: revision,
	}
}

func (m *Mesh) putConfigMaps(ctx context.Context, revision string) error {
	c := m.revisions[revision]
	values, valuesErr := json.MarshalIndent(c.values, "", "  ")
	injector, injectorErr := yaml.Marshal(c.injector)
	mesh, meshErr := yaml.Marshal(c.mesh)
	if err := errors.Join(valuesErr, injectorErr, meshErr); err != nil {
		return err
	}
	put := func(name string, data map[string]string) error {
		meta := metav1.ObjectMeta{Name: suffixed(name, revision), Labels: chartLabels(revision)}
		return kube.Put(ctx, m.client.CoreV1().ConfigMaps(m.Namespace), &corev1.ConfigMap{ObjectMeta: meta, Data: data})
	}
	return errors.Join(
		put("istio", map[string]string{"mesh": string(mesh), "meshNetworks": "networks: {}"}),
		put(injectorName, map[string]string{"config": string(injector), "values": string(values)}),
	)
}

func (m *Mesh) istiod(revision string) *appsv1.Deployment {
	global := m.revisions[revision].values.Global
	labels := chartLabels(revision)
	podLabels := chartLabels(revision)
	labels["app"] = "istiod"
	labels["istio"] = "pilot"
	podLabels["app"] = "istiod"
	podLabels["istio"] = "istiod"
	podLabels[injectKey] = "false"
	podLabels["istio.io/dataplane-mode"] = "none"
	selector := map[string]string{"app": "istiod", revisionKey: revision}
	if revision == DefaultRevision {
		podLabels["istio"] = "pilot"
		selector = map[string]string{"istio": "pilot"}
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: suffixed("istiod", revision), Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: podLabels, Annotations: map[string]string{injectKey: "false"}},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "discovery", Image: global.Hub + "/pilot:" + global.Tag, Args: []string{"discovery"},
					Env: []corev1.EnvVar{{Name: "REVISION", Value: revision}},
				}}},
			},
		},
	}
}

func istiodSelector(revision string) string { return "app=istiod," + revisionKey + "=" + revision }

func (m *Mesh) awaitNoIstiod(ctx context.Context, revision string) error {
	return kube.Until(ctx, "istiod to go", func(ctx context.Context) error {
		pods, err := m.client.CoreV1().Pods(m.Namespace).List(ctx, metav1.ListOptions{LabelSelector: istiodSelector(revision)})
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("pod %s is still there", pods.Items[0].Name)
		}
		return err
	})
}

// InstallZtunnel adds ambient mode's node proxy, whose container shares the sidecar's name.
func (m *Mesh) InstallZtunnel(ctx context.Context) error {
	labels := map[string]string{"app": "ztunnel", "app.kubernetes.io/name": "ztunnel", "app.kubernetes.io/part-of": "istio"}
	podLabels := map[string]string{"app": "ztunnel", injectKey: "false", "istio.io/dataplane-mode": "none"}
	err := kube.Put(ctx, m.client.AppsV1().DaemonSets(m.Namespace), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "ztunnel", Labels: labels},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "ztunnel"}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: podLabels, Annotations: map[string]string{injectKey: "false"}},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: ProxyContainer, Image: "docker.io/istio/ztunnel:" + OldVersion, Args: []string{"proxy", "ztunnel"},
				}}},
			},
		},
	})
	if err != nil {
		return err
	}
	return kube.SettleSelected(ctx, m.client, m.Namespace, "app=ztunnel")
}
