// Package recorded gives tests the objects recorded from real Linkerd and Istio injectors. They live
// outside the repository, in a folder named "shared" beside its root.
package recorded

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// Dir returns the path of the shared folder. Without it the test is skipped, except under CI=true,
// where a silent skip would hide lost coverage.
func Dir(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatalf("find the recorded data: %v", err)
	}
	dir := filepath.Join(filepath.Dir(root), "shared")
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return dir
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("the recorded data is required when CI=true, and %s is missing", dir)
	}
	t.Skipf("skipped: this test needs the recorded data, and %s is missing", dir)
	return ""
}

// Load decodes the JSON file at rel, a slash-separated path inside Dir.
func Load[T any](t testing.TB, rel string) T {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(Dir(t), filepath.FromSlash(rel)))
	if err != nil {
		t.Fatalf("read record: %v", err)
	}
	var record T
	if err := json.Unmarshal(data, &record); err != nil {
		t.Fatalf("decode record %s: %v", rel, err)
	}
	return record
}

func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("no go.mod above the working directory")
		}
		dir = parent
	}
}
