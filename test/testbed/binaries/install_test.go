package binaries

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

const etcdArchive = "etcd-" + etcdVersion + "-linux-amd64.tar.gz"

// bareMachine gives the test an empty PATH and an empty cache.
func bareMachine(t *testing.T) (pathDir, cache string) {
	pathDir = t.TempDir()
	cache = t.TempDir()
	t.Setenv("PATH", pathDir)
	t.Setenv("TESTBED_CACHE", cache)
	return pathDir, cache
}

// serveReleases publishes tiny programs. The file named tampered differs from its checksum.
func serveReleases(t *testing.T, tampered string) releases {
	files := map[string][]byte{}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		url := "/k8s/" + kubernetesVersion + "/bin/linux/amd64/" + name
		files[url] = []byte("program " + name)
		files[url+".sha256"] = fmt.Appendf(nil, "%x", sha256.Sum256(files[url]))
	}
	archive := tarball(t, "etcd-linux-amd64/etcd", "program etcd")
	files["/etcd/"+etcdVersion+"/"+etcdArchive] = archive
	files["/etcd/"+etcdVersion+"/SHA256SUMS"] = fmt.Appendf(nil, "%x  other.zip\n%x  %s\n", sha256.Sum256(nil), sha256.Sum256(archive), etcdArchive)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, ok := files[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if path.Base(r.URL.Path) == tampered {
			content = []byte("something else")
		}
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return releases{kubernetesURL: server.URL + "/k8s", etcdURL: server.URL + "/etcd", os: "linux", arch: "amd64"}
}

func tarball(t *testing.T, name, content string) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	headerErr := files.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg, Size: int64(len(content))})
	_, writeErr := io.WriteString(files, content)
	if err := errors.Join(headerErr, writeErr, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one containing %q", err, text)
	}
}

func TestFindNamesTheRemedy(t *testing.T) {
	bareMachine(t)
	_, err := Find()
	wantError(t, err, "run `make test`")
}

func TestOfficialReleasesAreDownloadedOnce(t *testing.T) {
	bareMachine(t)
	paths, err := install(t.Context(), io.Discard, serveReleases(t, ""))
	if err != nil {
		t.Fatal(err)
	}
	for _, program := range []string{paths.Etcd, paths.APIServer, paths.ControllerManager, paths.Scheduler, paths.Kubectl} {
		if content, err := os.ReadFile(program); string(content) != "program "+filepath.Base(program) {
			t.Errorf("%s holds %q (%v)", program, content, err)
		}
	}
	if again, err := install(t.Context(), io.Discard, releases{}); again != paths {
		t.Errorf("the second install gave %v, %v; want the cached %v", again, err, paths)
	}
}

func TestWrongChecksumIsNotInstalled(t *testing.T) {
	for file, program := range map[string]string{"kube-scheduler": "kube-scheduler", etcdArchive: "etcd"} {
		t.Run(program, func(t *testing.T) {
			_, cache := bareMachine(t)
			_, err := install(t.Context(), io.Discard, serveReleases(t, file))
			wantError(t, err, file+" has checksum")
			if found := lookUp(cache, program); found != "" {
				t.Errorf("%s was installed", found)
			}
		})
	}
}

func TestPlatformsWithoutARelease(t *testing.T) {
	for _, test := range []struct{ os, arch, want string }{
		{"darwin", "arm64", "no official kube-apiserver for darwin"},
		{"windows", "amd64", "no official kube-apiserver for windows"},
		{"linux", "mips", "404"},
	} {
		t.Run(test.os, func(t *testing.T) {
			bareMachine(t)
			official := serveReleases(t, "")
			official.os = test.os
			official.arch = test.arch
			_, err := install(t.Context(), io.Discard, official)
			wantError(t, err, test.want)
		})
	}
}

func TestCondaIsPreferredAndKeptToCondaForge(t *testing.T) {
	pathDir, _ := bareMachine(t)
	script := "#!/bin/sh\necho \"$@\"\nexit 1\n"
	if err := os.WriteFile(filepath.Join(pathDir, "micromamba"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	_, err := install(t.Context(), &log, serveReleases(t, ""))
	wantError(t, err, "micromamba")
	if want := "--override-channels -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd"; !strings.Contains(log.String(), want) {
		t.Errorf("micromamba was called with %q, want %q", log.String(), want)
	}
}
