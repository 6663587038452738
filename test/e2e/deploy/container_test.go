package deploy

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/testbed"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

// strictly decodes as the API server would, for the templates that their CRDs do not check.
func strictly[T any](t *testing.T, o object, path ...string) (value T) {
	t.Helper()
	faults, err := kjson.UnmarshalStrict(field[json.RawMessage](t, o, path...), &value)
	if err != nil || len(faults) > 0 {
		t.Fatalf("%s %s: %v %v", o.Kind, o.Name, err, faults)
	}
	return value
}

var jobSpecs = map[string][]string{
	"Job": {"spec"}, "CronJob": {"spec", "jobTemplate", "spec"}, "JobSink": {"spec", "job", "spec"}, "ScaledJob": {"spec", "jobTargetRef"},
}

// templateOf returns an object's pod template. If that is part of a Job, the server must accept the Job.
func templateOf(t *testing.T, bed *testbed.Bed, o object) corev1.PodTemplateSpec {
	t.Helper()
	if jobSpecs[o.Kind] == nil {
		return field[corev1.PodTemplateSpec](t, o, "spec", "template")
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: strictly[batchv1.JobSpec](t, o, jobSpecs[o.Kind]...)}
	bed.Must(errOf(bed.Client.BatchV1().Jobs(home).Create(t.Context(), job, dryRun)))
	return job.Spec.Template
}

// checkPod has the server admit the pod to remesh's namespace, which enforces the restricted level.
func checkPod(t *testing.T, bed *testbed.Bed, template corev1.PodTemplateSpec) {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = "trial"
	bed.Must(errOf(bed.Client.CoreV1().Pods(home).Create(t.Context(), pod, dryRun)))
	if pod.Labels["sidecar.istio.io/inject"] != "false" || pod.Annotations["linkerd.io/inject"] != "disabled" {
		t.Error("the pod does not opt out of injection")
	}
	if resources := pod.Spec.Containers[0].Resources; len(resources.Requests) != 2 || len(resources.Limits) != 2 {
		t.Errorf("the pod has the resources %v", resources)
	}
}

// environment does a kubelet's part: it resolves the container's variables, and mounts its volumes in a folder.
func environment(t *testing.T, bed *testbed.Bed, pod corev1.PodSpec) (env []string) {
	t.Helper()
	container := pod.Containers[0]
	variables := map[string]string{}
	for _, from := range container.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			found, err := bed.Client.CoreV1().ConfigMaps(home).Get(t.Context(), ref.Name, metav1.GetOptions{})
			if !apierrors.IsNotFound(err) || ref.Optional == nil {
				bed.Must(err)
				maps.Copy(variables, found.Data)
			}
		}
	}
	for _, variable := range container.Env {
		variables[variable.Name] = variable.Value
		if from := variable.ValueFrom; from != nil {
			variables[variable.Name] = string(secret(t, bed, from.SecretKeyRef.Name)[from.SecretKeyRef.Key])
		}
	}
	var moves []string
	for _, mount := range container.VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		moves = append(moves, mount.MountPath, mounted(t, bed, pod.ServiceAccountName, volume))
	}
	for name, value := range variables {
		env = append(env, name+"="+strings.NewReplacer(moves...).Replace(value))
	}
	if pod.ServiceAccountName != "" {
		env = append(env, "KUBECONFIG="+bed.KubeconfigFor(home, pod.ServiceAccountName))
	}
	return append(env, "KUBERNETES_SERVICE_HOST=127.0.0.1")
}

func secret(t *testing.T, bed *testbed.Bed, name string) map[string][]byte {
	t.Helper()
	found, err := bed.Client.CoreV1().Secrets(home).Get(t.Context(), name, metav1.GetOptions{})
	bed.Must(err)
	return found.Data
}

func putSecret(bed *testbed.Bed, name string, data map[string]string) {
	bed.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}, StringData: data})
}

func mounted(t *testing.T, bed *testbed.Bed, account string, volume corev1.Volume) string {
	t.Helper()
	dir := t.TempDir()
	files := map[string][]byte{}
	if volume.Secret != nil {
		files = secret(t, bed, volume.Secret.SecretName)
	} else {
		token := volume.Projected.Sources[0].ServiceAccountToken
		files[token.Path] = []byte(peers.Token(bed, home, account, token.Audience))
	}
	for name, data := range files {
		bed.Must(os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir
}
