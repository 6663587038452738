package pass_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/trust"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// leftByRelease is what the first release's binary stored during an upgrade that it did not finish.
type leftByRelease struct {
	State      map[string]string
	Workloads  map[string]struct{ UID, Attempt, Stamp string }
	BundleCopy metav1.ObjectMeta
	IssuerRoot string
}

var storedTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

// readRelease changes only what differs from one cluster to the next: UIDs, the root and the time.
func (s *shop) readRelease(workloads ...string) leftByRelease {
	s.T.Helper()
	data, err := os.ReadFile(rig.Path(s.T, "test/compat/testdata/stored/linkerd-upgrade.json"))
	s.Must(err)
	var original leftByRelease
	s.Must(json.Unmarshal(data, &original))

	was := trust.ParseBundle(original.IssuerRoot)
	is := trust.ParseBundle(s.mesh.Issuer().Root().PEM())
	pairs := []string{was.ID, is.ID, was.Roots[0].Key, is.Roots[0].Key, was.Roots[0].Fingerprint, is.Roots[0].Fingerprint}
	for _, name := range workloads {
		pairs = append(pairs, original.Workloads[name].UID, string(s.deployment(name).UID))
	}
	text := strings.NewReplacer(pairs...).Replace(string(data))
	text = storedTime.ReplaceAllString(text, time.Now().UTC().Format(time.RFC3339))

	var left leftByRelease
	s.Must(json.Unmarshal([]byte(text), &left))
	return left
}

func TestAPassGoesOnFromWhatTheReleaseStored(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "trust-bundle")
	s := &shop{Rig: r, mesh: r.Linkerd(linkerd.Options{})}
	s.Namespace("shop", testbed.LinkerdEnabled())
	s.Deployment("shop", "broken")
	s.Deployment("shop", "slow")
	s.upgrade()
	s.Namespace("forced", testbed.LinkerdEnabled())
	s.Deployment("forced", "web")
	s.Settle()
	// The forcing event must be younger than web's pod.
	s.NextSecond()

	left := s.readRelease("broken", "slow")
	s.SetRule("crash", testbed.All(testbed.In("shop", "broken"), testbed.WithProxy(newProxy)), testbed.Behavior{Crash: linkerd.ProxyContainer})
	release := s.hold("slow")
	for _, name := range []string{"broken", "slow"} {
		marks := left.Workloads[name]
		s.EditDeployment("shop", name,
			testbed.Annotation("remesh.dev/attempt", marks.Attempt), testbed.PodAnnotation("kubectl.kubernetes.io/restartedAt", marks.Stamp))
	}
	s.awaitRolling(2)
	root := s.mesh.Issuer().Root().PEM()
	bundleCopy := &corev1.ConfigMap{ObjectMeta: left.BundleCopy, Data: map[string]string{"ca.crt": "outdated"}}
	bundleCopy.Namespace = "shop"
	bundleCopy.Name = "roots"
	s.Namespace("certs")
	s.Create(
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: rig.Namespace, Name: "remesh-state"}, Data: left.State},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "certs", Name: "roots"}, Data: map[string]string{"ca.crt": root}},
		bundleCopy,
	)
	s.ResetAudit()

	s.Expect(s.Run("-n", "forced"), failed, "web deferred stopped")
	s.ExpectPatched()

	// remesh resume would clear the failure too.
	unpause := []byte(`{"data":{"paused":null}}`)
	_, err := s.Client.CoreV1().ConfigMaps(rig.Namespace).Patch(t.Context(), "remesh-state", types.MergePatchType, unpause, metav1.PatchOptions{})
	s.Must(err)
	p := s.StartRun("--trust-bundle", "certs/roots")
	s.awaitLog(p, "restart adopted")
	release()
	run := p.Wait()
	s.Expect(run, failed, "broken failed crash", "slow restarted", "web restarted")
	s.Same("reasons of web", []string{run.Reasons("web")}, "force")
	s.ExpectPatched("web")

	repaired, err := s.Client.CoreV1().ConfigMaps("shop").Get(t.Context(), "roots", metav1.GetOptions{})
	s.Must(err)
	s.Same("the bundle's copy", []string{repaired.Data["ca.crt"]}, root)
	for key, value := range left.BundleCopy.Annotations {
		s.Same("the copy's "+key, []string{repaired.Annotations[key]}, value)
	}
}
