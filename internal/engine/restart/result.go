package restart

import (
	"errors"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
)

// Outcome is the kind of end that a restart came to.
type Outcome int

// The outcomes. The last four come with a hold.
const (
	// underWay is no end: it is how the parts of a restart say that it goes on.
	underWay Outcome = iota
	// Verified is a restart whose new pods were seen Ready and current, which proves its target.
	Verified
	// Restarted is one that finished, but proves nothing: it has no pods, or their certificates were not seen.
	Restarted
	// NotNeeded is a workload that turned out to be current or gone.
	NotNeeded
	// Held is a workload that may not go now. The pass looks at it again if it plans again.
	Held
	// Replan is a workload that the plan no longer fits.
	Replan
	// GaveUp is a restart that failed or was refused. The pass does not try it again for the same target.
	GaveUp
	// Interrupted is a restart that an error or the end of the pass cut short.
	Interrupted
)

// Result is how one restart ended.
type Result struct {
	Outcome Outcome
	Hold    *contract.Hold
	// Row is the workload's line in the summary, but for the hold.
	Row    contract.Workload
	Target ledger.Target
	// Begun is set once the workload was patched, by this pass or by an earlier one.
	Begun    bool
	Warnings []string
	// Denied is a right that was missing, and Err what interrupted the restart.
	Denied, Err error
}

// Final reports whether the pass is done with the workload for as long as its target stays the same.
func (r Result) Final() bool {
	return r.Outcome == Verified || r.Outcome == Restarted || r.Outcome == GaveUp
}

// HeldBy reports whether the result has a hold with that cause.
func (r Result) HeldBy(cause contract.Cause) bool { return r.Hold != nil && r.Hold.Cause == cause }

func held(hold *contract.Hold) Result   { return Result{Outcome: Held, Hold: hold} }
func gaveUp(hold *contract.Hold) Result { return Result{Outcome: GaveUp, Hold: hold} }

func replan(why string) Result {
	return Result{Outcome: Replan, Hold: contract.Postpone(contract.TimeBudget, why)}
}

// StopHold defers what a pass that has to end leaves undone.
func StopHold(cause error) *contract.Hold {
	switch {
	case errors.Is(cause, contract.ErrOutOfTime):
		return contract.Postpone(contract.TimeBudget, cause.Error())
	case errors.Is(cause, contract.ErrLockLost), errors.Is(cause, contract.ErrUnreachable):
		return contract.Postpone(contract.Stopped, cause.Error())
	}
	return &contract.Hold{Cause: contract.Stopped, Detail: "the pass ended early: " + cause.Error(), NextStep: "Run another pass to go on."}
}

// LogRow adds the fields that name a workload and its restart to a log line.
func LogRow(line *zerolog.Event, w contract.Workload) *zerolog.Event {
	return line.Str("namespace", w.Namespace).Str("kind", w.Kind).Str("name", w.Name).Str("mesh", w.Mesh).
		Str("reasons", words.Join(w.Reasons, len(w.Reasons))).Str("from", w.From).Str("to", w.To)
}
