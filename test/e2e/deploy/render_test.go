package deploy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/remesh-dev/remesh/test/recorded"
	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/binaries"
)

const (
	root  = "../../../"
	chart = root + "deploy/helm"
	home  = "remesh-system"
)

// object is one document of a manifest.
type object struct {
	metav1.PartialObjectMetadata
	json json.RawMessage
}

type manifest []object

func parse(t *testing.T, text string) (m manifest) {
	t.Helper()
	documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for {
		var o object
		err := documents.Decode(&o.json)
		if errors.Is(err, io.EOF) {
			return m
		}
		if err != nil {
			t.Fatal(err)
		}
		if len(o.json) > 0 && string(o.json) != "null" {
			o.PartialObjectMetadata = field[metav1.PartialObjectMetadata](t, o)
			m = append(m, o)
		}
	}
}

func (m manifest) all(kinds ...string) manifest {
	return slices.DeleteFunc(slices.Clone(m), func(o object) bool { return !slices.Contains(kinds, o.Kind) })
}

func (m manifest) index(kind, name string) int {
	return slices.IndexFunc(m, func(o object) bool { return o.Kind == kind && o.Name == name })
}

// field decodes what lies at a path of keys in the object.
func field[T any](t *testing.T, o object, path ...string) (value T) {
	t.Helper()
	data := o.json
	for _, key := range path {
		var level map[string]json.RawMessage
		if err := json.Unmarshal(data, &level); err != nil || level[key] == nil {
			t.Fatalf("%s %s has no %s", o.Kind, o.Name, strings.Join(path, "."))
		}
		data = level[key]
	}
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%s %s: %v", o.Kind, o.Name, err)
	}
	return value
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(root + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// output runs a tool. Its warnings count as failures: Pod Security only warns about a template.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil || strings.Contains(strings.ToLower(stderr.String()), "warn") {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(stdout)
}

func kubectl(t *testing.T, bed *testbed.Bed, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), bed.Kubectl, append([]string{"--kubeconfig", bed.Kubeconfig(), "--cache-dir", cacheOf(bed)}, args...)...)
}

func cacheOf(bed *testbed.Bed) string {
	return filepath.Join(filepath.Dir(bed.Kubeconfig()), "kubectl-cache")
}

func kustomize(t *testing.T, dir string) manifest {
	t.Helper()
	programs, err := binaries.Find()
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, output(t, exec.CommandContext(t.Context(), programs.Kubectl, "kustomize", dir)))
}

// overlay writes a kustomization beside a copy of deploy/, as docs/guides/deployment.md has users do.
func overlay(t *testing.T, kustomization string) string {
	t.Helper()
	copied := t.TempDir()
	dir := filepath.Join(copied, "mine")
	if err := errors.Join(
		os.CopyFS(copied, os.DirFS(root+"deploy")), os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return dir
}

func needHelm(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal("helm is required when CI=true, and is not on PATH")
	} else if err != nil {
		t.Skip("skipped: this test needs helm, which is not on PATH")
	}
}

func helm(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	needHelm(t)
	return exec.CommandContext(t.Context(), "helm", append(args, "--namespace", home)...)
}

func helmTemplate(t *testing.T, values string) *exec.Cmd {
	t.Helper()
	return helm(t, "template", "remesh", chart, "--kube-version", "1.30.0", "--set", values)
}

func installCRDs(t *testing.T, bed *testbed.Bed, folders ...string) {
	t.Helper()
	for _, folder := range folders {
		files, _ := filepath.Glob(filepath.Join(recorded.Dir(t), "crds", folder, "*.yaml"))
		if len(files) == 0 {
			t.Fatalf("no CRDs for %s", folder)
		}
		bed.InstallCRDs(files...)
	}
}
