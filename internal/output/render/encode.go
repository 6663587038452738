package render

import (
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// JSON encodes a value for a screen as well as for a program: a Job's summary ends in kubectl logs.
func JSON[T any](value T) ([]byte, error) {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, err
	}
	return append(SafeJSON(text), '\n'), nil
}

// YAML encodes a value by its JSON names.
func YAML[T any](value T) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	// The conversion reads the JSON as YAML, which allows neither control characters nor surrogate pairs.
	return yaml.JSONToYAML(escapeUnprintable(text, func(to []byte, r rune) []byte { return fmt.Appendf(to, `\U%08x`, r) }))
}

// SafeJSON writes as escapes the characters that JSON allows and a terminal obeys, such as U+009B.
func SafeJSON(text []byte) []byte {
	return escapeUnprintable(text, func(to []byte, r rune) []byte {
		for _, unit := range utf16.AppendRune(nil, r) {
			to = fmt.Appendf(to, `\u%04x`, unit)
		}
		return to
	})
}

func escapeUnprintable(text []byte, appendEscape func([]byte, rune) []byte) []byte {
	safe := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r == '\n' || unicode.IsPrint(r) {
			safe = utf8.AppendRune(safe, r)
		} else {
			safe = appendEscape(safe, r)
		}
	}
	return safe
}
