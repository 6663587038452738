package handlers

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

const (
	maxNamespaces = 5000
	// maxWord bounds a value before it is compared, or quoted back.
	maxWord = 256
)

var dataKeys = []string{"namespaces", "mesh", "version", "anchor", "dryRun", "force"}

// readData refuses whatever it does not understand: a key that is passed over makes the pass wider than was meant.
func readData(e event.Event, request *contract.Request) error {
	for _, name := range []string{"namespaces", "dryrun"} {
		if _, ok := e.Extensions()[name]; ok {
			return contract.BadInput("%s is sent as an attribute of the event, where it has no effect; put it in the data", name)
		}
	}
	data := cloudevent.Unmarked(e.Data())
	if len(data) == 0 || string(data) == "null" {
		return nil
	}
	members, err := cloudevent.Members(data)
	if err != nil {
		return contract.BadInput(`the data %w; send none, or an object like {"namespaces":["shop"]}`, err)
	}
	var seen []string
	for _, m := range members {
		key := m.Key
		if key == "dry_run" || key == "dry-run" {
			key = "dryRun"
		}
		if slices.Contains(seen, key) {
			return contract.BadInput("the data has dryRun in two spellings; keep one")
		}
		seen = append(seen, key)
		if err := readKey(key, m, request); err != nil {
			return contract.BadInput("data key %.64q: %w", m.Key, err)
		}
	}
	return nil
}

func readKey(key string, m cloudevent.Member, r *contract.Request) (err error) {
	switch key {
	case "namespaces":
		r.Namespaces, err = namespaces(m)
	case "mesh":
		r.Mesh, err = word(m, func(text string) (string, error) { return words.OneOf(text, "linkerd", "istio") })
	case "version":
		r.Version, err = word(m, version)
	case "anchor":
		r.Anchor, err = word(m, anchor)
	case "dryRun":
		r.DryRun, err = boolean(m)
	case "force":
		r.Force, err = boolean(m)
	default:
		err = unknownKey(key)
	}
	return err
}

func unknownKey(key string) error {
	hint := ""
	if near, ok := words.Nearest(words.Clip(key, maxWord), dataKeys); ok {
		hint = fmt.Sprintf(" (did you mean %s?)", near)
	}
	return fmt.Errorf("it is unknown%s; the keys are %s", hint, words.Join(dataKeys, len(dataKeys)))
}

func word(m cloudevent.Member, parse func(string) (string, error)) (string, error) {
	text, ok := m.Text()
	text = strings.TrimSpace(text)
	switch {
	case !ok:
		return "", errors.New("it is not text; write it in quotes, or leave the key out")
	case text == "":
		return "", errors.New("it is empty; give it a value, or leave the key out")
	case len(text) > maxWord:
		return "", fmt.Errorf("it is longer than %d bytes; send the value alone", maxWord)
	}
	return parse(text)
}

var (
	versionShape = regexp.MustCompile(`^\w[\w.+@:-]*$`)
	anchorShape  = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func version(text string) (string, error) {
	if !versionShape.MatchString(text) {
		return "", fmt.Errorf("%q is not a version; write it like 1.30.1 or edge-26.8.3", text)
	}
	return text, nil
}

// anchor also takes a fingerprint as openssl prints it.
func anchor(text string) (string, error) {
	digits := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(text), "sha256:"), ":", "")
	if !anchorShape.MatchString(digits) {
		return "", fmt.Errorf("%q is not a SHA-256; write the 64 hex digits of the root certificate's fingerprint", text)
	}
	return digits, nil
}

func boolean(m cloudevent.Member) (bool, error) {
	if text, ok := m.Text(); ok {
		return words.Bool(words.Clip(text, maxWord))
	}
	if literal := string(m.Value); literal == "true" || literal == "false" {
		return literal == "true", nil
	}
	return false, errors.New("it is not a switch; write true or false")
}

// namespaces returns the names sorted, so that equal lists share a pass.
func namespaces(m cloudevent.Member) ([]string, error) {
	text, ok := m.Text()
	if !ok {
		var items []string
		if json.Unmarshal(m.Value, &items) != nil {
			return nil, errors.New(`it is not a list of names; write it like ["shop","team-*"]`)
		}
		text = strings.Join(items, ",")
	}
	var names []string
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if len(names) == maxNamespaces {
			return nil, fmt.Errorf("it has more than %d names; use globs, or send several events", maxNamespaces)
		}
		// A clipped name is never valid, and is short enough to quote.
		if err := scope.CheckPattern(words.Clip(name, maxWord)); err != nil {
			return nil, err
		}
		// The copy lets go of the body while the request waits.
		names = append(names, strings.Clone(name))
	}
	if len(names) == 0 {
		return nil, errors.New("it is empty; name some namespaces, or leave the key out to cover all that are configured")
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
