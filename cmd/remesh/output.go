package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/report"
	"github.com/remesh-dev/remesh/internal/words"
)

// output holds the flags of the commands that end with a summary.
type output struct {
	format string
	strict bool
}

func (o *output) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.format, "output", "o", "table", "How to print the summary: table or json.")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "Exit with status 3 when the outcome is incomplete.")
}

// check refuses an unknown format before the pass, and not after it.
func (o *output) check() (err error) {
	if o.format, err = words.OneOf(o.format, "table", "json"); err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	return nil
}

func (o *output) print(w io.Writer, summary report.Summary) error {
	if o.format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(summary)
	}
	return report.Table(w, summary)
}
