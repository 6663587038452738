package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/remesh-dev/remesh/internal/base/words"
)

// flagMistake adds to a flag's error what was probably meant.
func flagMistake(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		if near := nearestFlag(cmd, unknown.GetSpecifiedName()); near != "" {
			err = fmt.Errorf("%w (did you mean --%s?)", err, near)
		}
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

func nearestFlag(cmd *cobra.Command, typed string) string {
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if near, ok := words.Nearest(strings.ToLower(typed), names); ok {
		return near
	}
	return lo.FindOrElse(names, "", func(name string) bool { return len(typed) > 2 && strings.HasPrefix(name, typed) })
}

// noArgs refuses arguments. The likeliest one is a namespace, or the rest of a list that the shell has split.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := "see " + cmd.CommandPath() + " --help"
	if cmd.Flags().Lookup("all-namespaces") != nil {
		hint = "name namespaces like -n shop,pay and workloads like -l app=web"
	}
	return fmt.Errorf("%s takes no arguments, but got %q; %s", cmd.Name(), args[0], hint)
}

// unknownCommand is the root's check of its arguments.
func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := ""
	if near, _ := words.Nearest(args[0], root.SuggestionsFor(args[0])); near != "" {
		hint = fmt.Sprintf(" (did you mean %s?)", near)
	}
	return fmt.Errorf("unknown command %q%s; see %s --help", args[0], hint, root.CommandPath())
}
