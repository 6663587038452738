// Package words reads lists and switches as people type them, and phrases lists for people to read.
package words

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/samber/lo"
)

// Split cuts a list at commas and white space, and drops repeats.
func Split(text string) []string {
	return lo.Uniq(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
}

// Bool reads a switch.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is not a switch; write true or false", text)
}

// OneOf returns the accepted value that text names, in any case and with _ for -.
func OneOf[T ~string](text string, accepted ...T) (T, error) {
	word := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "_", "-")
	if slices.Contains(accepted, T(word)) {
		return T(word), nil
	}
	hint := ""
	if near, ok := Nearest(word, accepted); ok {
		hint = fmt.Sprintf(" (did you mean %s?)", near)
	}
	return "", fmt.Errorf("%q is not accepted%s; use one of %s", text, hint, Join(accepted, len(accepted)))
}

// Nearest returns the known word closest to word, and whether it is close enough to be a slip.
func Nearest[T ~string](word string, known []T) (T, bool) {
	var best T
	least := -1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(word, string(candidate)); least < 0 || d < least {
			best = candidate
			least = d
		}
	}
	return best, least >= 0 && least <= max(2, len(best)/3)
}

// Strings converts words of any type.
func Strings[T ~string](items []T) []string {
	return lo.Map(items, func(item T, _ int) string { return string(item) })
}

// Join lists at most limit items and counts the rest.
func Join[T ~string](items []T, limit int) string {
	shown := Strings(items[:min(limit, len(items))])
	text := strings.Join(shown, ", ")
	if rest := len(items) - len(shown); rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return text
}

// Workload turns the namespace/Kind/name that programs read into "deployment/cart in shop".
// Other text, such as the "and 3 more" that ends a shortened list, stays as it is.
func Workload(id string) string {
	parts := strings.SplitN(id, "/", 3)
	if len(parts) < 3 {
		return id
	}
	return strings.ToLower(parts[1]) + "/" + parts[2] + " in " + parts[0]
}

// Root cuts a root's fingerprint to a length that people can compare.
func Root(fingerprint string) string { return fingerprint[:min(12, len(fingerprint))] }

// JoinAs is Join, with each item rephrased.
func JoinAs(phrase func(string) string, items []string, limit int) string {
	return Join(lo.Map(items, func(item string, _ int) string { return phrase(item) }), limit)
}

// Count phrases a number of things, such as "1 pod" or "3 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Clip shortens text to at most limit bytes, at a character boundary.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}

// Printable makes text from a cluster or an event safe for one line of a terminal: white space becomes a
// blank, and any other character that does not print is shown as its escape.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\ufffd") {
		switch {
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
