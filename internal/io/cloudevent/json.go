package cloudevent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxMembers is far more than any event has, and bounds the work that one can cause.
const maxMembers = 256

// Member is one key of a JSON object, with its value undecoded.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Unmarked drops a byte-order mark and surrounding space. UTF-16, which PowerShell writes, is known by its mark.
func Unmarked(data []byte) []byte {
	if len(data) > 0 && data[0] >= 0xef {
		if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
			data = decoded
		}
	}
	return bytes.TrimSpace(data)
}

// Members reads one JSON object. Unlike json.Unmarshal it keeps the case of keys and refuses a repeated one,
// where letting the last win could drop a dryRun or a list of namespaces.
func Members(data []byte) ([]Member, error) {
	var whole json.RawMessage
	if err := json.Unmarshal(data, &whole); err != nil {
		return nil, fmt.Errorf("is not JSON (%w)", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(whole))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, errors.New("is not a JSON object")
	}
	var members []Member
	seen := map[string]bool{}
	for decoder.More() {
		member, err := nextMember(decoder)
		switch {
		case err != nil:
			return nil, fmt.Errorf("is not JSON (%w)", err)
		case seen[member.Key]:
			return nil, fmt.Errorf("has the key %.64q twice", member.Key)
		case len(members) == maxMembers:
			return nil, fmt.Errorf("has more than %d keys", maxMembers)
		}
		seen[member.Key] = true
		members = append(members, member)
	}
	return members, nil
}

func nextMember(decoder *json.Decoder) (member Member, err error) {
	token, err := decoder.Token()
	if err != nil {
		return member, err
	}
	member.Key, _ = token.(string)
	err = decoder.Decode(&member.Value)
	return member, err
}

// Text returns the value if it is a JSON string.
func (m Member) Text() (text string, ok bool) {
	ok = m.Value[0] == '"' && json.Unmarshal(m.Value, &text) == nil
	return text, ok
}
