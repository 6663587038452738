// Package gates tests exposure and readiness gates against a real API server, with the real CRDs.
package gates

import (
	"testing"

	"github.com/remesh-dev/remesh/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }
