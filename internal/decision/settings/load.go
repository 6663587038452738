package settings

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kelseyhightower/envconfig"
	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/words"
)

const prefix = "REMESH_"

// Flags holds the text of the flags that were given, by the Name of their Definition.
type Flags map[string]string

// Load reads the environment, lets the flags win, and reports every fault at once.
func Load(flags Flags) (Settings, error) {
	var env environment
	if err := envconfig.Process("remesh", &env); err != nil {
		return Settings{}, fmt.Errorf("read the environment: %w", err)
	}
	if sink := os.Getenv("K_SINK"); sink != "" && (env.Sink == nil || clean(*env.Sink) == "") {
		env.Sink = &sink
	}
	var s Settings
	var faults []error
	for _, d := range define(&env, &s) {
		origin := prefix + d.Name
		if text, ok := flags[d.Name]; ok {
			d.text = &text
			origin = "--" + d.Flag()
		}
		if err := d.apply(); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", origin, err))
		}
	}
	if s.Deep && s.Preflight == PreflightOff {
		faults = append(faults, errors.New("REMESH_DEEP needs dry runs, which REMESH_PREFLIGHT=off forbids; drop one of them"))
	}
	faults = append(faults, s.readBinding()...)
	s.Warnings = unknownVariables(os.Environ())
	return s, errors.Join(append(faults, s.conflicts()...)...)
}

func (d Definition) apply() error {
	if d.text != nil {
		if text := clean(*d.text); text != "" || d.Shape == List {
			return d.parse(text)
		}
	}
	if d.Default == "" {
		return nil
	}
	return d.parse(d.Default)
}

// clean drops what env files and YAML blocks leave around a value: a byte-order mark, line ends, quotes.
func clean(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		text = strings.TrimSpace(text[1 : n-1])
	}
	return text
}

// serviceLink matches what Kubernetes injects for a Service named remesh or remesh-something.
var serviceLink = regexp.MustCompile(`(^|_)(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)\w*)?)$`)

func unknownVariables(environ []string) (warnings []string) {
	known := lo.Map(Definitions(), func(d Definition, _ int) string { return d.Name })
	for _, entry := range environ {
		variable, _, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(variable, prefix)
		if !ours || slices.Contains(known, name) || serviceLink.MatchString(name) || strings.HasPrefix(name, "SERVICE_") {
			continue
		}
		nearest, _ := words.Nearest(strings.ToUpper(name), known)
		warnings = append(warnings, fmt.Sprintf("%s is not a setting and is ignored; the nearest is %s%s", variable, prefix, nearest))
	}
	slices.Sort(warnings)
	return warnings
}
