package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// build is what the Go toolchain recorded in the binary. One from go install has a version and no commit.
type build struct {
	Version   string `json:"version"`
	Commit    string `json:"commit,omitempty"`
	Committed string `json:"committed,omitempty"`
	Go        string `json:"go"`
	Platform  string `json:"platform"`
}

func thisBuild() build {
	b := build{Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, _ := debug.ReadBuildInfo()
	info = cmp.Or(info, &debug.BuildInfo{})
	b.Version = cmp.Or(strings.Trim(info.Main.Version, "()"), "devel")
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.Commit = setting.Value
		case "vcs.time":
			b.Committed = setting.Value
		}
	}
	return b
}

func (b build) String() string {
	text := fmt.Sprintf("remesh %s, %s, %s", b.Version, b.Go, b.Platform)
	if b.Commit != "" {
		text += fmt.Sprintf(", commit %.12s of %s", b.Commit, b.Committed)
	}
	return text
}

func versionCommand() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this binary",
		Example: "  remesh version\n  remesh version -o json",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := out.check(); err != nil {
				return badInput(err)
			}
			if out.isTable() {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), thisBuild())
				return failure(err)
			}
			return failure(encode(cmd.OutOrStdout(), out.format, thisBuild()))
		},
	}
	out.addFormats(cmd, asTable, asJSON, asYAML)
	return cmd
}
