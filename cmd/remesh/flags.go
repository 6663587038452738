package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// settingFlag only gathers text: settings.Load parses it, so that every fault is reported at once.
type settingFlag struct {
	definition settings.Definition
	given      settings.Flags
}

func addSettingFlags(set *pflag.FlagSet, given settings.Flags) {
	for _, d := range settings.Definitions() {
		flag := set.VarPF(settingFlag{definition: d, given: given}, d.Flag(), d.Short, d.Help)
		if d.Shape == settings.Switch {
			flag.NoOptDefVal = "true"
		}
	}
}

// addAllNamespaces gives kubectl's habit its meaning, which here is only to override the variable.
func addAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolP("all-namespaces", "A", false, "Cover all namespaces, whatever REMESH_NAMESPACES says. Without that variable it is the default.")
}

// flagSpelling takes kubectl's --namespace, and the underscores of a variable's name.
func flagSpelling(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name == "namespace" {
		return "namespaces"
	}
	return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
}

func (f settingFlag) Set(text string) error {
	if earlier, ok := f.given[f.definition.Name]; ok && f.definition.Shape == settings.List {
		text = earlier + "," + text
	}
	f.given[f.definition.Name] = text
	return nil
}

// String is what --help shows as the default. It is never the value, which may be a token.
func (f settingFlag) String() string { return f.definition.Default }

func (f settingFlag) Type() string {
	switch f.definition.Shape {
	case settings.List:
		return "list"
	case settings.Switch:
		return "bool"
	default:
		return "value"
	}
}

// IsBoolFlag keeps --help from showing a switch's default of false.
func (f settingFlag) IsBoolFlag() bool { return f.definition.Shape == settings.Switch }
