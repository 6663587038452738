package faults_test

import (
	"fmt"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
)

// What others do to a cluster while a pass runs.

// kill ends a pass with SIGKILL, and spares the test the 15 seconds that its Lease would last.
func (w *world) kill(pass *rig.Process) {
	w.T.Helper()
	pass.Signal(syscall.SIGKILL)
	pass.Wait()
	w.runOutLease()
}

func (w *world) runOutLease() {
	w.T.Helper()
	w.Eventually("the last writes to land", func() bool { return !w.proxy.Writing() })
	w.patchLease(fmt.Sprintf(`{"spec":{"renewTime":%q}}`, time.Now().Add(-time.Minute).UTC().Format(metav1.RFC3339Micro)))
}

func (w *world) stealLease() {
	w.T.Helper()
	w.patchLease(fmt.Sprintf(`{"spec":{"holderIdentity":"thief","renewTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro)))
}

func (w *world) patchLease(patch string) {
	w.T.Helper()
	_, err := w.Client.CoordinationV1().Leases(rig.Namespace).Patch(w.T.Context(), "remesh", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	if !apierrors.IsNotFound(err) {
		w.Must(err)
	}
}

func (w *world) damageState(text string) {
	w.T.Helper()
	state := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "remesh-state"}, Data: map[string]string{"state.json": text}}
	maps := w.Client.CoreV1().ConfigMaps(rig.Namespace)
	_, err := maps.Create(w.T.Context(), state, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = maps.Update(w.T.Context(), state, metav1.UpdateOptions{})
	}
	w.Must(err)
}

func (w *world) damageRecord(name, text string) {
	w.T.Helper()
	w.EditDeployment(w.homes[name], name, testbed.Annotation("remesh.dev/attempt", text))
}

func (w *world) remove(name string) {
	w.T.Helper()
	w.Must(w.Client.AppsV1().Deployments(w.homes[name]).Delete(w.T.Context(), name, metav1.DeleteOptions{}))
	delete(w.homes, name)
}

func (w *world) recreate(name string) {
	w.T.Helper()
	namespace := w.homes[name]
	w.remove(name)
	w.Deployment(namespace, name)
	w.homes[name] = namespace
}

func (w *world) scale(name string, replicas int32) {
	w.T.Helper()
	w.EditDeployment(w.homes[name], name, testbed.Replicas(replicas))
}

// redeploy ships a new image from a manifest that knows nothing of the restart stamp.
func (w *world) redeploy(name string) {
	w.T.Helper()
	w.EditDeployment(w.homes[name], name, testbed.PodAnnotation(stamp, ""),
		testbed.PodSpec(func(spec *corev1.PodSpec) { spec.Containers[0].Image += "1" }))
}

func (w *world) removeNamespace(namespace string) {
	w.T.Helper()
	w.Must(w.Client.CoreV1().Namespaces().Delete(w.T.Context(), namespace, metav1.DeleteOptions{}))
	for name, home := range w.homes {
		if home == namespace {
			delete(w.homes, name)
		}
	}
}

func (w *world) awaitNoNamespace(namespace string) {
	w.T.Helper()
	w.Eventually("namespace "+namespace+" to go", func() bool {
		_, err := w.Client.CoreV1().Namespaces().Get(w.T.Context(), namespace, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}
