// Package deploy tests what is in deploy/ against a real API server.
package deploy

import (
	"testing"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
