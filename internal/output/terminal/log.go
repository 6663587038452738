package terminal

import (
	"encoding/json"
	"io"

	"github.com/rs/zerolog"

	"github.com/remesh-dev/remesh/internal/output/logging"
)

// Log returns the logger with its lines above the bar. Short of the debug level it leaves out what the
// board and the summary tell anyway.
func (b *Board) Log(log zerolog.Logger) zerolog.Logger {
	if log.GetLevel() <= zerolog.DebugLevel {
		return log.Output(logging.Console(b))
	}
	return log.Output(untold{logging.Console(b)})
}

type untold struct{ out io.Writer }

func (u untold) Write(line []byte) (int, error) {
	var entry struct{ Level, PassID, Method, Result, Outcome, BegunBy, Error string }
	if json.Unmarshal(line, &entry) == nil {
		isDecision := entry.Method+entry.Result+entry.Outcome+entry.BegunBy != ""
		isWarning := entry.Level == "warn" && entry.Error == ""
		if entry.PassID != "" && (isDecision || isWarning) {
			return len(line), nil
		}
	}
	return u.out.Write(line)
}
