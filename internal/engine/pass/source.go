package pass

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Source is all that a plan reads: a cluster, or a saved copy of one.
type Source interface {
	Now() time.Time
	State(ctx context.Context, namespace string) (ledger.State, error)
	ControlPlane(ctx context.Context, issuerSecret bool) (*fleet.ControlPlane, error)
	PendingCRDs(ctx context.Context) ([]string, error)
	Namespaces(ctx context.Context, r *fleet.Reducer, names []string) (map[string]*fleet.Namespace, error)
	Snapshot(ctx context.Context, r *fleet.Reducer, names []string) (*fleet.Snapshot, error)
	Placement(ctx context.Context, claimsIn []string, withNodes bool) (fleet.Placement, error)
	Routes(ctx context.Context, gates []settings.Gate, namespaces []string) (*routes.Index, error)
}

const offlineWarning = "this rests on saved files, with no dry run and no probe: a real pass may find expired certificates, or hold more back"

// Offline returns a Runner that reads a saved cluster, and only ever plans.
func Offline(saved Source, s settings.Settings, log zerolog.Logger) *Runner {
	s.Preflight = settings.PreflightOff
	s.Probe = settings.ProbeOff
	s.Warnings = slices.Concat(s.Warnings, []string{offlineWarning})
	return &Runner{settings: s, log: log, saved: saved}
}
