package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/remesh-dev/remesh/internal/words"
)

// Table writes the summary for a person to read.
func Table(w io.Writer, s Summary) error {
	out := bufio.NewWriter(w)
	line := func(to io.Writer, format string, texts ...string) {
		args := make([]any, len(texts))
		for i, text := range texts {
			args[i] = words.Printable(text)
		}
		fmt.Fprintf(to, format+"\n", args...)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(s.Workloads) > 0 {
		line(table, "NAMESPACE\tWORKLOAD\tREASONS\tFROM\tTO\tRESULT")
	}
	for _, w := range s.Workloads {
		line(table, "%s\t%s/%s\t%s\t%s\t%s\t%s %s", w.Namespace, w.Kind, w.Name, words.Join(w.Reasons, len(w.Reasons)),
			cmp.Or(w.From, "-"), cmp.Or(w.To, "-"), string(w.Result), string(w.Cause))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, w := range s.Workloads {
		if w.Cause != "" {
			line(out, "%s/%s: %s. %s", w.Namespace, w.Name, w.Detail, w.NextStep)
		}
		if len(w.ExposedBy) > 0 {
			line(out, "%s/%s: exposed by %s", w.Namespace, w.Name, words.Join(w.ExposedBy, 3))
		}
	}
	for _, t := range s.Trust {
		if t.NextStep != "" {
			line(out, "%s trust: %s. %s", t.Mesh, t.Stage, t.NextStep)
		}
	}
	for _, warning := range s.Warnings {
		line(out, "warning: %s", warning)
	}
	line(out, "%s: %s", string(s.Outcome), s.Message)
	return out.Flush()
}
