package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// jsonDocument reads an object, a List or an array. json.Decoder could not bound the depth of an item, and
// refuses the comma that is left when someone deletes a List's last item.
func (s *splitter) jsonDocument() error {
	first, err := s.peek()
	if err != nil {
		return err
	}
	if first == '[' {
		return s.jsonItems(typeMeta{})
	}
	began := s.line
	isList := false
	// rest gathers every member but the items.
	var rest []byte
	object := func() []byte { return fmt.Appendf(nil, "{%s}", bytes.TrimSuffix(rest, []byte(","))) }
	err = s.sequence('}', func() error {
		key, err := s.value(':')
		if err != nil {
			return err
		}
		_, _ = s.in.Discard(1)
		next, _ := s.peek()
		if next == '[' && string(bytes.TrimSpace(key)) == `"items"` {
			var list typeMeta
			// The type is only a hint, for the API's own lists, whose items do not repeat it.
			_ = json.Unmarshal(object(), &list)
			isList = true
			return s.jsonItems(list)
		}
		value, err := s.value(',')
		rest = fmt.Appendf(rest, "%s:%s,", key, value)
		if len(rest) > maxObject {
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
			err = member()
			if err == nil {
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
	for range maxObject + 1 {
		b, err := s.in.ReadByte()
		switch {
		case err != nil:
			return 0, err
		case b == '\n':
			s.line++
		case b != ' ' && b != '\t' && b != '\r':
			return b, s.in.UnreadByte()
		}
	}
	return 0, errObjectSize
}

// value returns the text up to the stop, or to the bracket that closes what it stands in. It finds the
// end only; whether the text is valid is for the decoder to say.
func (s *splitter) value(stop byte) ([]byte, error) {
	var text []byte
	var depth int
	var quoted, escaped bool
	for range maxObject + 1 {
		b, err := s.in.ReadByte()
		switch {
		case err != nil:
			return nil, err
		case quoted:
			quoted = escaped || b != '"'
			escaped = !escaped && b == '\\'
		case b == ' ' && bytes.HasSuffix(text, []byte("\n")):
			// Indentation is most of kubectl's output, and decoding would scan it four times.
			continue
		case depth == 0 && (b == stop || b == '}' || b == ']'):
			s.line += bytes.Count(text, []byte("\n"))
			return text, s.in.UnreadByte()
		case b == '"':
			quoted = true
		case b == '{', b == '[':
			depth++
		case b == '}', b == ']':
			depth--
		}
		if depth > maxDepth {
			return nil, errDepth
		}
		text = append(text, b)
	}
	return nil, errObjectSize
}
