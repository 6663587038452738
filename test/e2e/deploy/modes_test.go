package deploy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

var kustomizeModes = []string{"cronjob", "knative", "knative-service", "keda"}

// site is a cluster with the CRDs, a mesh, and nothing of remesh's but what a mode installs.
type site struct {
	*testbed.Bed
	shop *peers.Shop
}

func newSite(t *testing.T) site {
	recorded.Dir(t)
	bed := testbed.New(t)
	installCRDs(t, bed, "knative-eventing", "knative-serving", "keda")
	// An earlier test's discovery would hide the CRDs from kubectl.
	bed.Must(os.RemoveAll(cacheOf(bed)))
	return site{bed, peers.NewShop(bed)}
}

func TestEachKustomizationInstallsAndRestartsAWorkload(t *testing.T) {
	s := newSite(t)
	for _, mode := range kustomizeModes {
		t.Run(mode, func(t *testing.T) {
			output(t, kubectl(t, s.Bed, "apply", "--validate=strict", "-k", root+"deploy/"+mode))
			s.exercise(t, kustomize(t, root+"deploy/"+mode))
		})
	}
	t.Run("every component", func(t *testing.T) {
		all := "resources: [../knative]\ncomponents: [../components/knative-oidc, ../components/knative-bundle-repair, ../components/trust-bundle]"
		output(t, kubectl(t, s.Bed, "apply", "--validate=strict", "-k", overlay(t, all)))
	})
	t.Run("the manual's overlay", func(t *testing.T) {
		example := regexp.MustCompile("(?s)```yaml\n(# deploy/mine.*?)```").FindStringSubmatch(readFile(t, "docs/guides/deployment.md"))[1]
		output(t, kubectl(t, s.Bed, "apply", "--validate=strict", "-k", overlay(t, example)))
		pod := templateOf(t, s.For(t), kustomize(t, overlay(t, example)).all("CronJob")[0]).Spec
		got := rig.Start(t, environment(t, s.For(t), pod), "", pod.Containers[0].Args...).Wait()
		if pod.Containers[0].Image != "registry.example/remesh:0.1.0" || got.Exit != 0 || got.Counts.Workloads != 1 {
			t.Errorf("the image is %s, and the pass gave %+v", pod.Containers[0].Image, got)
		}
	})
}

func TestEachChartModeInstallsAndRestartsAWorkload(t *testing.T) {
	needHelm(t)
	s := newSite(t)
	s.Namespace(home, testbed.Label("pod-security.kubernetes.io/enforce", "restricted"))
	ca := pki.NewRoot()
	leaf := ca.NewLeaf("127.0.0.1")
	putSecret(s.Bed, "tls", map[string]string{"tls.crt": leaf.PEM(), "tls.key": leaf.KeyPEM(), "ca.crt": ca.PEM()})
	putSecret(s.Bed, "token", map[string]string{"token": "s3cret"})
	putSecret(s.Bed, "nats", map[string]string{"url": "replaced by the test's own server"})
	for _, values := range []string{
		"mode=cronjob,settings.NAMESPACES={shop,team-*},settings.CONCURRENCY=5,settings.DEEP=true",
		"mode=deployment,serve.tokenSecret=token,serve.tlsSecret=tls",
		"mode=knative,knative.oidc=true,knative.senders={system:serviceaccount:ci:deployer}",
		"mode=knative-service",
		"mode=keda,nats.urlSecret=nats",
	} {
		mode, _, _ := strings.Cut(values, ",")
		t.Run(mode, func(t *testing.T) {
			output(t, helm(t, "upgrade", "--install", "remesh", chart, "--kubeconfig", s.Kubeconfig(), "--set", values))
			s.exercise(t, parse(t, output(t, helmTemplate(t, values))))
		})
	}
}

// exercise runs each of the manifest's containers as its controller would, and wants a restart from the mode.
func (s site) exercise(t *testing.T, m manifest) {
	s.Bed = s.For(t)
	s.SyncAdmission()
	version := s.shop.Outdate()
	owners := slices.DeleteFunc(m.all("CronJob", "JobSink", "ScaledJob", "Deployment", "Service"), func(o object) bool { return o.APIVersion == "v1" })
	if len(owners) != 1 {
		t.Fatalf("%d objects run passes", len(owners))
	}
	owner := owners[0]
	template := templateOf(t, s.Bed, owner)
	if owner.Kind == "Service" {
		// Knative fills in the probe's port.
		template.Spec.Containers[0].ReadinessProbe.HTTPGet.Port = intstr.FromInt32(8080)
	}
	checkPod(t, s.Bed, template)
	env := environment(t, s.Bed, template.Spec)
	args := template.Spec.Containers[0].Args
	var got rig.Result
	switch owner.Kind {
	case "CronJob":
		got = rig.Start(t, env, "", args...).Wait()
	case "JobSink":
		got = s.asJobSink(t, env, args)
	case "ScaledJob":
		got = s.asKEDA(t, m, env, args)
	case "Service":
		got = s.asKnativeService(t, owner, env, template.Spec.Containers[0])
	default:
		got = s.asDeployment(t, env, args)
	}
	if got.Exit != 0 || got.Outcome != contract.Converged || strings.Contains(got.Stderr, "is not a setting") ||
		!slices.Equal(s.ProxyTags("shop", "web"), []string{version}) {
		t.Errorf("got %+v, and the proxies %v", got, s.ProxyTags("shop", "web"))
	}
}

const ping = `{"specversion":"1.0","type":"dev.knative.sources.ping","source":"test","id":"1"}`

func (s site) asJobSink(t *testing.T, env, args []string) rig.Result {
	dir := t.TempDir()
	sink := peers.NewSink(t)
	s.Must(os.WriteFile(filepath.Join(dir, "event"), []byte(ping), 0o600))
	got := rig.Start(t, append(env, "K_EVENT_PATH="+dir, "K_EXECUTION_MODE=batch", "K_SINK="+sink.URL, "K_CE_OVERRIDES="), "", args...).Wait()
	_, got.Summary = sink.Next(t)
	return got
}

func (s site) asKEDA(t *testing.T, m manifest, env, args []string) rig.Result {
	server := peers.NewNATS(t)
	local := "REMESH_NATS_URL=" + server.URL
	setup := templateOf(t, s.Bed, m.all("Job")[0])
	checkPod(t, s.Bed, setup)
	if got := rig.Start(t, append(environment(t, s.Bed, setup.Spec), local), "", setup.Spec.Containers[0].Args...).Wait(); got.Exit != 0 {
		t.Fatalf("the setup Job gave %+v", got)
	}
	type trigger struct {
		Metadata struct{ Stream, Consumer string }
	}
	watched := field[[]trigger](t, m.all("ScaledJob")[0], "spec", "triggers")[0].Metadata
	server.Send(t, ping)
	server.AwaitLag(t, watched.Stream, watched.Consumer, 1)
	got := rig.Start(t, append(env, local), "", args...).Wait()
	server.AwaitLag(t, watched.Stream, watched.Consumer, 0)
	return got
}

func (s site) asKnativeService(t *testing.T, service object, env []string, container corev1.Container) (got rig.Result) {
	_, limit, _ := strings.Cut(env[slices.IndexFunc(env, func(v string) bool { return strings.HasPrefix(v, "REMESH_PASS_TIMEOUT=") })], "=")
	passTimeout, err := time.ParseDuration(limit)
	s.Must(err)
	for _, name := range []string{"timeoutSeconds", "responseStartTimeoutSeconds"} {
		if seconds := field[float64](t, service, "spec", "template", "spec", name); passTimeout.Seconds()+60 > seconds || seconds > 600 {
			t.Errorf("a pass may last %s, and %s is %v", passTimeout, name, seconds)
		}
	}
	server := peers.Serve(t, env, container.Args...)
	if probe := server.Get(t, container.ReadinessProbe.HTTPGet.Path); probe.Status != 200 {
		t.Errorf("the probe got %+v", probe)
	}
	s.Must(json.Unmarshal([]byte(server.Event(t, "dev.knative.sources.ping", "", "Prefer", "reply").Body), &got.Summary))
	got.Stderr = server.Stderr()
	return got
}

func (s site) asDeployment(t *testing.T, env, args []string) rig.Result {
	server := peers.Serve(t, env, args...)
	roots := filepath.Join(t.TempDir(), "roots")
	s.Must(os.WriteFile(roots, secret(t, s.Bed, "tls")["ca.crt"], 0o600))
	send := func(token string) rig.Result {
		return rig.Start(t, []string{"REMESH_TOKEN=" + token}, "", "send", "timer", "--to", "https://"+server.Address, "--ca-file", roots, "-o", "json").Wait()
	}
	if got := send(peers.Token(s.Bed, home, "remesh-sender", "remesh")); got.Counts.Restarted != 1 {
		t.Errorf("the sender's account got %+v", got)
	}
	got := send("s3cret")
	got.Stderr = server.Stderr()
	return got
}
