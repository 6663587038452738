package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// choices is what the remesh.dev annotations of a workload and its namespace ask for, over the settings.
type choices struct {
	// skip says where the opt-out stands, and is empty without one.
	skip   string
	allow  []contract.Cause
	method settings.Method
	wave   int
	// fault describes an annotation that cannot be understood.
	fault string
}

func readChoices(s settings.Settings, ns *fleet.Namespace, w *fleet.Workload) choices {
	c := choices{allow: s.Allow, method: s.Method, skip: optOut(ns, w)}
	read := func(key string, parse func(string) error) {
		if text, where := annotation(key, ns, w); where != "" {
			if err := parse(text); err != nil {
				c.fault = fmt.Sprintf("the %s's annotation %s: %v", where, key, err)
			}
		}
	}
	read(fleet.AllowAnnotation, func(text string) error {
		for _, word := range words.Split(text) {
			cause, err := words.OneOf(word, contract.Waivable...)
			if err != nil {
				return err
			}
			c.allow = append(slices.Clip(c.allow), cause)
		}
		return nil
	})
	read(fleet.MethodAnnotation, func(text string) (err error) {
		c.method, err = words.OneOf(text, settings.MethodAuto, settings.MethodEvict)
		return err
	})
	read(fleet.WaveAnnotation, func(text string) (err error) {
		c.wave, err = strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		return nil
	})
	return c
}

func annotation(key string, ns *fleet.Namespace, w *fleet.Workload) (text, where string) {
	if text, set := w.Annotations[key]; set {
		return text, "workload"
	}
	if text, set := ns.Annotations[key]; set {
		return text, "namespace"
	}
	return "", ""
}

// optOut errs towards leaving alone: it takes any value but a clear "false", and the template's too.
func optOut(ns *fleet.Namespace, w *fleet.Workload) string {
	text, where := annotation(fleet.SkipAnnotation, ns, w)
	if inTemplate, set := w.Template.Annotations[fleet.SkipAnnotation]; set && where != "workload" {
		text = inTemplate
		where = "template"
	}
	if skip, err := words.Bool(text); where == "" || err == nil && !skip {
		return ""
	}
	return fmt.Sprintf("the %s has %s=%q", where, fleet.SkipAnnotation, text)
}
