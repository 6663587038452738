package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/output/render"
	"github.com/remesh-dev/remesh/internal/output/terminal"
)

// The values of --output.
const (
	asTable    = "table"
	asWide     = "wide"
	asJSON     = "json"
	asYAML     = "yaml"
	asMarkdown = "markdown"
)

// output holds the flags that say how a command prints its answer.
type output struct {
	format  string
	formats []string
	strict  bool
}

// addFlags adds those of the commands that end with a summary.
func (o *output) addFlags(cmd *cobra.Command) {
	o.addFormats(cmd, asTable, asWide, asJSON, asYAML, asMarkdown)
	cmd.Flags().BoolVar(&o.strict, "strict", false, "Exit with status 3 when the outcome is incomplete.")
}

func (o *output) addFormats(cmd *cobra.Command, formats ...string) {
	o.formats = formats
	cmd.Flags().StringVarP(&o.format, "output", "o", asTable, "How to print: "+words.Join(formats, len(formats))+".")
	complete(cmd, "output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// check refuses an unknown format before the pass, and not after it.
func (o *output) check() (err error) {
	if long, short := map[string]string{"md": asMarkdown, "yml": asYAML}[o.format]; short {
		o.format = long
	}
	o.format, err = words.OneOf(o.format, o.formats...)
	if err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	return nil
}

func (o *output) isTable() bool { return o.format == asTable || o.format == asWide }

func (o *output) layout(w io.Writer) render.Layout {
	return render.Layout{Style: terminal.Style(w), Wide: o.format == asWide}
}

func (o *output) print(w io.Writer, summary contract.Summary) error {
	switch {
	case o.isTable():
		return o.layout(w).Table(w, summary)
	case o.format == asMarkdown:
		return render.Markdown(w, summary)
	}
	return encode(w, o.format, summary)
}

// printPass prints no table for a pass that never saw a mesh: its fault, on standard error, says it all.
func (o *output) printPass(w io.Writer, summary contract.Summary, fault error) error {
	if fault != nil && o.isTable() && len(summary.Meshes) == 0 {
		return nil
	}
	if fault != nil && o.isTable() && terminal.Is(w) {
		// The next line on the same screen is the fault.
		summary.Message = strings.TrimSuffix(summary.Message, "; "+fault.Error())
	}
	return failure(o.print(w, summary))
}

func encode[T any](w io.Writer, format string, value T) error {
	marshal := render.YAML[T]
	if format == asJSON {
		marshal = render.JSON[T]
	}
	text, err := marshal(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
