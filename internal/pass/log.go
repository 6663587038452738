package pass

import (
	"fmt"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/ledger"
	"github.com/remesh-dev/remesh/internal/report"
	"github.com/remesh-dev/remesh/internal/words"
)

// The wording of log lines and Kubernetes Events lives here.

func about(event *zerolog.Event, w report.Workload) *zerolog.Event {
	return event.Str("namespace", w.Namespace).Str("kind", w.Kind).Str("name", w.Name).Str("mesh", w.Mesh).
		Str("reasons", words.Join(w.Reasons, len(w.Reasons))).Str("from", w.From).Str("to", w.To)
}

func logStart(log zerolog.Logger, w report.Workload, method ledger.Method) {
	about(log.Info(), w).Str("method", string(method)).Msg("restarting")
}

func logDecision(log zerolog.Logger, w report.Workload) {
	level := zerolog.InfoLevel
	if w.Result == report.Failed {
		level = zerolog.ErrorLevel
	}
	event := about(log.WithLevel(level), w).Str("result", string(w.Result))
	if w.Cause != "" {
		event.Str("cause", string(w.Cause)).Str("detail", w.Detail).Str("nextStep", w.NextStep)
	}
	event.Msg(string(w.Result))
}

// logSummary logs the decisions that no flight has logged. A dry run decides nothing, and its summary says it all.
func logSummary(log zerolog.Logger, s report.Summary) {
	if s.DryRun {
		log.Debug().Str("outcome", string(s.Outcome)).Str("summary", s.Message).Msg("plan made")
		return
	}
	for _, w := range s.Workloads {
		if w.Result != report.Restarted && w.Result != report.Failed {
			logDecision(log, w)
		}
	}
	for _, warning := range s.Warnings {
		log.Warn().Msg(warning)
	}
	log.Info().Str("outcome", string(s.Outcome)).Str("summary", s.Message).Msg("pass finished")
}

func eventMessage(w report.Workload, passID string) string {
	reasons := words.Join(w.Reasons, len(w.Reasons))
	if w.Result == report.Failed {
		return fmt.Sprintf("remesh's restart for %s failed (%s, pass %s): %s", reasons, w.Cause, passID, w.Detail)
	}
	return fmt.Sprintf("remesh restarted it for %s, and its new pods are Ready and current (pass %s)", reasons, passID)
}
