// Package logging sets up the log: JSON lines, or readable ones on a terminal.
package logging

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/output/render"
)

// New returns a logger that writes to out.
func New(out io.Writer, level zerolog.Level) zerolog.Logger {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		out = Console(out)
	} else {
		out = escaped{out}
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(level).With().Timestamp().Logger()
}

// escaped keeps JSON lines from steering a terminal: kubectl logs ends on one.
type escaped struct{ out io.Writer }

func (e escaped) Write(line []byte) (int, error) {
	_, err := e.out.Write(render.SafeJSON(line))
	return len(line), err
}

// Console turns JSON lines into lines for people. Text from events or the cluster cannot steer the terminal.
func Console(out io.Writer) io.Writer {
	printable := func(value any) string {
		if value == nil {
			return ""
		}
		return words.Printable(fmt.Sprintf("%s", value))
	}
	return zerolog.ConsoleWriter{
		Out: out, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != "",
		FormatMessage: printable, FormatFieldValue: printable, FormatErrFieldValue: printable,
	}
}
