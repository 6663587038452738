package logging

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestForeignTextStaysOneLineOfText(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	const text = "a\x1b[2J\nforged\u009b\u202e\U000e0001"
	var lines, console strings.Builder
	for _, log := range []zerolog.Logger{New(&lines, zerolog.InfoLevel), zerolog.New(Console(&console))} {
		log.Info().Str("id", text).Strs("ids", []string{text}).Err(errors.New(text)).Msg(text)
	}
	for _, got := range []string{lines.String(), console.String()} {
		if strings.Count(got, "\n") != 1 || strings.ContainsAny(got, "\x1b\u009b\u202e\U000e0001") || strings.Count(got, "forged") != 4 {
			t.Errorf("got %q", got)
		}
	}
	var line struct{ ID string }
	if err := json.Unmarshal([]byte(lines.String()), &line); err != nil || line.ID != text {
		t.Errorf("the JSON line gives back %q, %v", line.ID, err)
	}
}
