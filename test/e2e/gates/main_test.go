// Package gates tests exposure and readiness gates against a real API server, with the real CRDs.
package gates

import (
	"testing"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
