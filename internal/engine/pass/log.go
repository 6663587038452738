package pass

import (
	"fmt"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/engine/restart"
)

func logDecision(log zerolog.Logger, w contract.Workload) {
	level := zerolog.InfoLevel
	if w.Result == contract.Failed {
		level = zerolog.ErrorLevel
	}
	event := restart.LogRow(log.WithLevel(level), w).Str("result", string(w.Result))
	if w.Cause != "" {
		event.Str("cause", string(w.Cause)).Str("detail", w.Detail).Str("nextStep", w.NextStep)
	}
	event.Msg(string(w.Result))
}

// logSummary logs the decisions that the executor has not logged. A dry run decides nothing, and its summary says it all.
func logSummary(log zerolog.Logger, s contract.Summary) {
	if s.DryRun {
		log.Debug().Str("outcome", string(s.Outcome)).Str("summary", s.Message).Msg("plan made")
		return
	}
	for _, w := range s.Workloads {
		if w.Result != contract.Restarted && w.Result != contract.Failed {
			logDecision(log, w)
		}
	}
	for _, warning := range s.Warnings {
		log.Warn().Msg(warning)
	}
	log.Info().Str("outcome", string(s.Outcome)).Str("summary", s.Message).Msg("pass finished")
}

func eventMessage(w contract.Workload, passID string) string {
	reasons := words.Join(w.Reasons, len(w.Reasons))
	if w.Result == contract.Failed {
		return fmt.Sprintf("remesh's restart for %s failed (%s, pass %s): %s", reasons, w.Cause, passID, w.Detail)
	}
	return fmt.Sprintf("remesh restarted it for %s, and its new pods are Ready and current (pass %s)", reasons, passID)
}
