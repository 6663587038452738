package render

import (
	"bytes"
	"encoding/json"
	"testing"

	"sigs.k8s.io/yaml"
)

type named struct {
	ID string `json:"id"`
}

var foreign = named{ID: "a\x1b[2J\n\u009b31m\x7f\u0085\\\u202e\U000e0001 é😀"}

func TestJSONKeepsForeignTextAndCannotSteerATerminal(t *testing.T) {
	text, err := JSON(foreign)
	if err != nil || bytes.ContainsAny(text, "\x1b\u009b\x7f\u202e\U000e0001") {
		t.Fatalf("got %q, %v", text, err)
	}
	var back named
	if err := json.Unmarshal(text, &back); err != nil || back != foreign {
		t.Errorf("it reads back as %q, %v", back.ID, err)
	}
}

func TestYAMLTakesControlCharacters(t *testing.T) {
	text, err := YAML(foreign)
	if err != nil || bytes.ContainsAny(text, "\x1b\u009b\x7f") {
		t.Fatalf("got %q, %v", text, err)
	}
	var back named
	if err := yaml.Unmarshal(text, &back); err != nil || back != foreign {
		t.Errorf("it reads back as %q, %v", back.ID, err)
	}
}
