package trust_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func TestTheBundleIsCopiedRepairedAndNeverForcedOnAnyone(t *testing.T) {
	m := newMesh(t, linkerd.Options{}, "trust-bundle")
	m.Rig.Namespace("certs")
	m.Rig.Namespace("plain")
	m.Rig.Namespace("joining", testbed.LinkerdEnabled())
	m.Rig.Namespace("taken", testbed.LinkerdEnabled())
	m.Rig.Namespace("excluded", testbed.LinkerdEnabled())
	configMap := func(namespace, text string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "roots"}, Data: map[string]string{"ca.crt": text}}
	}
	edit := func(namespace, text string) {
		c, err := m.Client.CoreV1().ConfigMaps(namespace).Get(t.Context(), "roots", metav1.GetOptions{})
		m.Must(err)
		c.Data["ca.crt"] = text
		_, err = m.Client.CoreV1().ConfigMaps(namespace).Update(t.Context(), c, metav1.UpdateOptions{})
		m.Must(err)
	}
	holding := func(text string) (namespaces []string) {
		list, err := m.Client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=roots"})
		m.Must(err)
		for _, c := range list.Items {
			if c.Data["ca.crt"] == text {
				namespaces = append(namespaces, c.Namespace+" "+c.Labels["remesh.dev/trust-bundle-copy"])
			}
		}
		return namespaces
	}
	copies := func() int {
		return len(slices.DeleteFunc(m.Writes("configmaps"), func(e testbed.AuditEntry) bool { return e.Name != "roots" }))
	}
	m.Env = append(m.Env, "REMESH_TRUST_BUNDLE=certs/roots", "REMESH_EXCLUDE_NAMESPACES=excluded")

	missing := m.Run()
	m.Expect(missing, incomplete)
	m.Contains(missing.Warned(), "certs/roots does not exist")

	m.Create(configMap("certs", m.a.PEM()), configMap("taken", "theirs"))
	m.Upgrade(linkerd.NewVersion)
	m.Plan()
	m.Same("after a plan", holding(m.a.PEM()), "certs ")
	run := m.Run()
	m.Expect(run, converged, with("restarted", shop...)...)
	m.Same("copies", holding(m.a.PEM()), "certs ", "joining true", "shop true")
	m.Same("the foreign ConfigMap", holding("theirs"), "taken ")
	m.Contains(run.Warned(), "namespace taken")
	writes := m.Writes("configmaps", "deployments")
	firstPatch := slices.IndexFunc(writes, func(e testbed.AuditEntry) bool { return e.Resource == "deployments" })
	if slices.ContainsFunc(writes[firstPatch:], func(e testbed.AuditEntry) bool { return e.Name == "roots" }) || copies() != 2 {
		t.Errorf("want two copies before the first restart: %v", writes)
	}

	m.ResetAudit()
	m.Expect(m.Run(), converged)
	if copies() != 0 {
		t.Errorf("equal copies were written: %v", m.Writes("configmaps"))
	}
	edit("shop", "edited")
	m.Must(m.Client.CoreV1().ConfigMaps("joining").Delete(t.Context(), "roots", metav1.DeleteOptions{}))
	m.Expect(m.Run(), converged)
	m.Same("repaired copies", holding(m.a.PEM()), "certs ", "joining true", "shop true")

	edit("certs", m.b.PEM()[:100])
	m.Expect(m.Run(), incomplete)
	m.Same("copies of a damaged source", holding(m.a.PEM()), "joining true", "shop true")
}
