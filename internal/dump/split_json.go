package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// jsonDocument reads an object, a List or an array.
func (s *splitter) jsonDocument() error {
	if first, err := s.peek(); err != nil {
		return err
	} else if first == '[' {
		return s.jsonItems(typeMeta{})
	}
	began, isList := s.line, false
	// rest gathers every member but the items.
	var rest [][]byte
	object := func() []byte { return slices.Concat([]byte("{"), bytes.Join(rest, []byte(",")), []byte("}")) }
	size := 0
	err := s.sequence('}', func() error {
		key, err := s.value(':')
		if err != nil {
			return err
		}
		_, _ = s.in.Discard(1)
		if next, _ := s.peek(); next == '[' && string(bytes.TrimSpace(key)) == `"items"` {
			var list typeMeta
			// The type is only a hint, for the API's own lists, whose items do not repeat it.
			_ = json.Unmarshal(object(), &list)
			isList = true
			return s.jsonItems(list)
		}
		value, err := s.value(',')
		rest = append(rest, slices.Concat(key, []byte(":"), value))
		if size += len(key) + len(value) + 2; size > maxObject {
			return errObjectSize
		}
		return err
	})
	if err != nil || isList {
		return err
	}
	s.began = began
	return s.each(object(), typeMeta{})
}

func (s *splitter) jsonItems(list typeMeta) error {
	return s.sequence(']', func() error {
		s.began = s.line
		item, err := s.value(',')
		if err != nil {
			return err
		}
		return s.each(item, list)
	})
}

// sequence reads from an opening bracket to its end, and calls member before each member.
func (s *splitter) sequence(end byte, member func() error) error {
	for {
		// This is the opening bracket, or a comma.
		_, _ = s.in.Discard(1)
		next, err := s.peek()
		if err == nil && next != end {
			if err = member(); err == nil {
				next, err = s.peek()
			}
		}
		switch {
		case err != nil:
			return err
		case next == end:
			_, err := s.in.Discard(1)
			return err
		case next != ',':
			s.began = s.line
			return fmt.Errorf("it is not valid JSON: %q stands where a comma or %q belongs; save it again", next, end)
		}
	}
}

// peek skips white space, and returns the next byte without taking it.
func (s *splitter) peek() (byte, error) {
	for range maxObject {
		b, err := s.in.ReadByte()
		if err != nil {
			return 0, err
		}
		if !isSpace(b) {
			return b, s.in.UnreadByte()
		}
		if b == '\n' {
			s.line++
		}
	}
	return 0, errObjectSize
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

// value returns the text up to the stop, or to the bracket that closes what it stands in. It finds the
// end only; whether the text is valid is for the decoder to say.
func (s *splitter) value(stop byte) ([]byte, error) {
	var text []byte
	var quoted, escaped, blank bool
	depth := 0
	for range maxObject {
		b, err := s.in.ReadByte()
		if err != nil {
			return nil, err
		}
		if b == '\n' {
			s.line++
		}
		switch {
		case quoted:
			quoted, escaped = escaped || b != '"', !escaped && b == '\\'
		case isSpace(b) && blank:
			// Indentation is most of what kubectl writes.
			continue
		case depth == 0 && (b == stop || b == '}' || b == ']'):
			return text, s.in.UnreadByte()
		case b == '"':
			quoted = true
		case b == '{', b == '[':
			if depth++; depth > maxDepth {
				return nil, errDepth
			}
		case b == '}', b == ']':
			depth--
		}
		text, blank = append(text, b), isSpace(b)
	}
	return nil, errObjectSize
}
