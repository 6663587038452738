package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// invocation reads the name that the binary was installed under. kubectl runs kubectl-remesh for
// "kubectl remesh", and kubectl_complete-remesh to complete its arguments.
func invocation(argv []string) (displayName string, args []string) {
	switch program := filepath.Base(argv[0]); {
	case strings.HasPrefix(program, "kubectl_complete-"):
		return "kubectl remesh", append([]string{cobra.ShellCompRequestCmd}, argv[1:]...)
	case strings.HasPrefix(program, "kubectl-"):
		return "kubectl remesh", argv[1:]
	}
	return "remesh", argv[1:]
}
