package binaries

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxDownload is several times the size of the largest program.
const maxDownload = 512 << 20

// releases says where the projects publish their builds, and which platform is wanted.
type releases struct {
	kubernetesURL, etcdURL string
	os, arch               string
}

func (r releases) download(ctx context.Context, log io.Writer, dir string) error {
	if r.os != "linux" {
		return fmt.Errorf("there is no official kube-apiserver for %s: install micromamba, "+
			"put etcd and the Kubernetes server programs on PATH, or use a Linux machine or container", r.os)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("create the cache: %w", err)
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		url := fmt.Sprintf("%s/%s/bin/linux/%s/%s", r.kubernetesURL, kubernetesVersion, r.arch, name)
		program, err := getVerified(ctx, log, url, url+".sha256")
		if err != nil {
			return err
		}
		if err := writeProgram(filepath.Join(dir, name), bytes.NewReader(program)); err != nil {
			return err
		}
	}
	base := r.etcdURL + "/" + etcdVersion
	archive, err := getVerified(ctx, log, fmt.Sprintf("%s/etcd-%s-linux-%s.tar.gz", base, etcdVersion, r.arch), base+"/SHA256SUMS")
	if err != nil {
		return err
	}
	return extractEtcd(archive, dir)
}

func getVerified(ctx context.Context, log io.Writer, url, sumsURL string) ([]byte, error) {
	fmt.Fprintf(log, "Downloading %s\n", url)
	sums, err := get(ctx, sumsURL)
	if err != nil {
		return nil, err
	}
	want := checksumOf(string(sums), path.Base(url))
	if want == "" {
		return nil, fmt.Errorf("%s has no checksum for %s", sumsURL, path.Base(url))
	}
	data, err := get(ctx, url)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(data)
	if got := hex.EncodeToString(sum[:]); got != want {
		return nil, fmt.Errorf("%s has checksum %s, but %s is published: it was not installed", url, got, want)
	}
	return data, nil
}

// checksumOf reads both published forms: a bare digest, and lines of digest and file name.
func checksumOf(sums, name string) string {
	for line := range strings.Lines(sums) {
		fields := strings.Fields(line)
		if len(fields) == 1 || len(fields) == 2 && fields[1] == name {
			return fields[0]
		}
	}
	return ""
}

func get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("download: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("download %s: %s", url, resp.Status)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxDownload))
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", url, err)
	}
	return data, nil
}

func extractEtcd(archive []byte, dir string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return fmt.Errorf("open the etcd archive: %w", err)
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err != nil {
			return fmt.Errorf("find etcd in its archive: %w", err)
		}
		if header.Typeflag == tar.TypeReg && path.Base(header.Name) == "etcd" {
			return writeProgram(filepath.Join(dir, "etcd"), files)
		}
	}
}

// writeProgram renames a finished file into place, so that Find never sees half a program.
func writeProgram(target string, content io.Reader) error {
	file, err := os.CreateTemp(filepath.Dir(target), ".partial-")
	if err != nil {
		return fmt.Errorf("write %s: %w", target, err)
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(0o755), file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", target, err)
	}
	return os.Rename(file.Name(), target)
}
