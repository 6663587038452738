package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestWithoutACluster(t *testing.T) {
	t.Parallel()
	scripts(t, "alone", "DUMP="+rig.Path(t, "internal/io/dump/testdata/cluster.yaml"))
}

// The parts share a cluster, since starting one takes longer than most of them. Each restarts only in
// namespaces of its own, and they take turns, as passes do.
func TestWithACluster(t *testing.T) {
	t.Parallel()
	r := staleCluster(t)
	path := r.KubeconfigFor(rig.Namespace, rig.Account)
	config, err := clientcmd.LoadFromFile(path)
	r.Must(err)
	env := []string{
		"KUBECONFIG=" + path, "ADMIN=" + r.Kubeconfig(), "KUBECTL=" + r.Kubectl, "ROOT=" + words.Root(r.Plan("-n", "plain").Trust[0].Anchors[0]),
		"TOKEN=" + config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token,
	}
	t.Run("reading", func(t *testing.T) { scripts(t, "reading", env...) })
	for _, write := range r.Writes() {
		if write.Subresource != "portforward" {
			t.Errorf("a command that only reads did this: %v", write)
		}
	}
	t.Run("writing", func(t *testing.T) { scripts(t, "writing", env...) })
	t.Run("the question", func(t *testing.T) { testQuestion(r.For(t)) })
	t.Run("progress and Ctrl-C", func(t *testing.T) { testProgress(r.For(t)) })
	t.Run("make dist", func(t *testing.T) { testDist(r.For(t)) })
	t.Run("go install", func(t *testing.T) { testInstall(r.For(t)) })
}

// staleCluster is one whose Linkerd has just been upgraded.
func staleCluster(t *testing.T) *rig.Rig {
	r := rig.New(t, "port-forward")
	mesh := r.Linkerd(linkerd.Options{})
	r.ServeProxies()
	for _, namespace := range []string{"shop", "asked", "watched", "released", "installed"} {
		r.Namespace(namespace, testbed.LinkerdEnabled())
		r.Deployment(namespace, "web")
	}
	r.Deployment("watched", "a-workload-with-a-rather-long-name")
	r.Deployment("shop", "api", testbed.PodSpec(func(spec *corev1.PodSpec) { spec.Containers[0].ImagePullPolicy = corev1.PullAlways }))
	r.Deployment("shop", "mail", testbed.Edit(func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }))
	r.Deployment("shop", "legacy", testbed.Annotation("remesh.dev/skip", "true"))
	r.Deployment("shop", "pinned", testbed.PodAnnotation("config.linkerd.io/proxy-version", linkerd.OldVersion))
	r.Deployment("shop", "host", testbed.HostNetwork())
	r.StatefulSet("shop", "db", testbed.Annotation("remesh.dev/wave", "1"))
	r.Namespace("plain")
	r.Deployment("plain", "site")
	r.Settle()
	mesh.Upgrade(linkerd.NewVersion)
	return r
}

// scripts runs a directory of scripts, with remesh on their PATH under each of its names.
func scripts(t *testing.T, dir string, env ...string) {
	bin := t.TempDir()
	for _, name := range []string{"remesh", "kubectl-remesh", "kubectl_complete-remesh"} {
		if err := os.Symlink(rig.Binary(t), filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", dir), UpdateScripts: os.Getenv("UPDATE") != "",
		Setup: func(e *testscript.Env) error {
			e.Vars = append(append(e.Vars, "PATH="+bin+string(filepath.ListSeparator)+e.Getenv("PATH"), "HOME="+e.WorkDir, "GORACE=atexit_sleep_ms=0"), env...)
			return nil
		},
	})
}
