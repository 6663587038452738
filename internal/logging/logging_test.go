package logging

import (
	"errors"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestForeignTextStaysOneLineOfText(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	const text = "a\x1b[2J\nforged\u009b"
	var lines, console strings.Builder
	for _, log := range []zerolog.Logger{New(&lines, zerolog.InfoLevel), New(Console(&console), zerolog.InfoLevel)} {
		log.Info().Str("id", text).Strs("ids", []string{text}).Err(errors.New(text)).Msg(text)
	}
	for _, got := range []string{lines.String(), console.String()} {
		if strings.Count(got, "\n") != 1 || strings.Contains(got, "\x1b") || strings.Count(got, "forged") != 4 {
			t.Errorf("got %q", got)
		}
	}
	if strings.Contains(console.String(), "\u009b") {
		t.Errorf("got %q", console.String())
	}
}
