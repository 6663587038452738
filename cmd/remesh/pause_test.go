package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheStopSwitchSaysThatItHasNoScope(t *testing.T) {
	for _, command := range []string{"pause", "resume"} {
		var stderr strings.Builder
		root := newRoot("remesh")
		root.SetErr(&stderr)
		root.SetArgs([]string{command, "-n", "shop", "--kubeconfig", filepath.Join(t.TempDir(), "absent")})
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(stderr.String(), command+" acts on the whole cluster") {
			t.Errorf("%s: got %q, %v", command, stderr.String(), err)
		}
	}
}
