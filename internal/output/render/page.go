// Package render lays out summaries and other text for a person. Whatever it is given stays text, and cannot steer a terminal.
package render

import (
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/remesh-dev/remesh/internal/base/words"
)

// Style is what the reader's screen can do. The zero value suits a pipe or a file.
type Style struct {
	// Width is zero where lines may have any length.
	Width int
	Color bool
}

// Tone is a colour or a weight, as the parameter of its escape sequence.
type Tone string

// The tones. None carries a meaning that the words do not.
const (
	Plain   Tone = ""
	Strong  Tone = "1"
	Faint   Tone = "2"
	Good    Tone = "1;32"
	Caution Tone = "1;33"
	Bad     Tone = "1;31"
	Command Tone = "36"
)

// Paint makes text safe, and gives it the tone if the screen has colour.
func (s Style) Paint(tone Tone, text string) string {
	text = words.Printable(text)
	if !s.Color || tone == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(tone) + "m" + text + "\x1b[0m"
}

// Page gathers lines.
type Page struct {
	Style
	text strings.Builder
}

func (p *Page) String() string { return p.text.String() }

// Gap ends a section.
func (p *Page) Gap() {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
}

// Heading begins a section.
func (p *Page) Heading(tone Tone, text string) {
	p.Gap()
	p.Text(0, tone, text)
}

// Line writes text unbroken, so that a command can be pasted however narrow the screen is.
func (p *Page) Line(indent int, tone Tone, text string) {
	p.text.WriteString(strings.Repeat(" ", indent) + p.Paint(tone, text) + "\n")
}

// Text writes a paragraph.
func (p *Page) Text(indent int, tone Tone, text string) { p.Item(indent, Plain, "", tone, text) }

// Item writes a paragraph behind a label, which includes its own padding.
func (p *Page) Item(indent int, labelTone Tone, label string, tone Tone, text string) {
	hang := indent + width(label)
	if p.Width > 0 && hang > p.Width/2 {
		hang = indent + 2
	}
	p.text.WriteString(strings.Repeat(" ", indent) + p.Paint(labelTone, label))
	for i, line := range wrap(words.Printable(text), p.Width, indent+width(label), hang) {
		if i > 0 {
			p.text.WriteString(strings.Repeat(" ", hang))
		}
		p.text.WriteString(p.Paint(tone, line) + "\n")
	}
}

// wrap breaks at blanks only, since a name that is cut in two cannot be copied.
func wrap(text string, limit, first, hang int) []string {
	if limit <= 0 {
		return []string{text}
	}
	lines := []string{""}
	used := first
	for word := range strings.FieldsSeq(text) {
		last := &lines[len(lines)-1]
		switch {
		case *last == "" && (used+width(word) <= limit || used <= hang):
			*last = word
			used += width(word)
		case used+1+width(word) <= limit:
			*last = *last + " " + word
			used = used + 1 + width(word)
		default:
			lines = append(lines, word)
			used = hang + width(word)
		}
	}
	return lines
}

func width(text string) int { return runewidth.StringWidth(words.Printable(text)) }

// Clip shortens text to one line of the screen.
func (s Style) Clip(text string) string {
	text = words.Printable(text)
	if s.Width <= 0 {
		return text
	}
	return runewidth.Truncate(text, s.Width, "…")
}
